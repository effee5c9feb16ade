#pragma once

#include "ops/call.h"

/* Of all the TensorArray ops, each of which has only some. */
typedef struct {
    tufa_dtype dtype;
    tensor_shape element_shape, element_shape_except0;
    bool dynamic_size, clear_after_read, identical_element_shapes;
    str source;
} array_attrs;

/* The gradient rules of Write and Scatter; of Read and Gather; and of the other two. */
void array_write_grad(op_grad *g);
void array_read_grad(op_grad *g);
void array_split_grad(op_grad *g);
void array_concat_grad(op_grad *g);
