/* Values on their way into and out of a model's quantized inputs and outputs. */
#pragma once

#include "base/arena.h"
#include "tensor/tensor.h"

/* A code stands for (code - zero_point) * scale. */
typedef struct {
    tufa_dtype dtype;
    double scale;
    int64_t zero_point;
} port_grid;

/* The values of the lowest and the highest code. */
void port_range(port_grid grid, double *low, double *high);

/* Each replaces *x with a tensor that the arena holds. */
tufa_status *port_quantize(port_grid grid, mem_arena *arena, tensor *x);
tufa_status *port_dequantize(port_grid grid, mem_arena *arena, tensor *x);
tufa_status *port_cast(tufa_dtype dtype, mem_arena *arena, tensor *x);
