#include "export/check/port.h"

#include <math.h>

#include "tensor/element.h"

static tufa_status *alloc_like(const tensor *like, tufa_dtype dtype, mem_arena *arena,
                               tensor *out) {
    TRY(tensor_alloc(NULL, dtype, &like->shape, out));
    return arena_adopt(arena, out->owner);
}

static void code_range(tufa_dtype dtype, double *low, double *high) {
    double half = ldexp(1, 8 * (int)dtype_size(dtype) - 1);
    *low = dtype_in(dtype, DTYPES_UNSIGNED) ? 0 : -half;
    *high = *low + 2 * half - 1;
}

static double value_of(port_grid grid, double code) {
    return (code - (double)grid.zero_point) * grid.scale;
}

void port_range(port_grid grid, double *low, double *high) {
    code_range(grid.dtype, low, high);
    *low = value_of(grid, *low), *high = value_of(grid, *high);
}

tufa_status *port_quantize(port_grid grid, mem_arena *arena, tensor *x) {
    tensor real = *x;
    double low, high;
    code_range(grid.dtype, &low, &high);
    TRY(alloc_like(&real, grid.dtype, arena, x));
    for (int64_t i = 0; i < x->count; i++) {
        double code = round(tensor_real(&real, i) / grid.scale) + (double)grid.zero_point;
        tensor_set_real(x, i, fmin(fmax(code, low), high));
    }
    return NULL;
}

tufa_status *port_dequantize(port_grid grid, mem_arena *arena, tensor *x) {
    tensor codes = *x;
    TRY(alloc_like(&codes, TUFA_F32, arena, x));
    for (int64_t i = 0; i < x->count; i++)
        tensor_set_real(x, i, value_of(grid, tensor_real(&codes, i)));
    return NULL;
}

tufa_status *port_cast(tufa_dtype dtype, mem_arena *arena, tensor *x) {
    tensor from = *x;
    if (from.dtype == dtype) return NULL;
    TRY(alloc_like(&from, dtype, arena, x));
    tensor_cast(&from, x);
    return NULL;
}
