/* The one epilogue that every producer ends with. */
#pragma once

#include "kernels/vector/vec.h"

/* Finishes and stores one vector of columns from each of `rows` rows. `rows` must be a constant.
 * `offset` places the first row's vector in the output, and in the residual. */
ALWAYS_INLINE void finish_column(const kernel_finish *f, vec_f32 *sums, int rows, int64_t column,
                                 int lanes, float *out, int64_t offset, int64_t step) {
    vec_f32 shift = f->shift ? vec_load_some(f->shift + column, lanes) : vec_splat(-0.0F);
    vec_f32 scale = f->scale ? vec_load_some(f->scale + column, lanes) : vec_splat(1);
    VEC_FOR(i, rows) sums[i] = vec_fma(sums[i], scale, shift);
    if (f->residual)
        VEC_FOR(i, rows) sums[i] += vec_load_some(f->residual + offset + i * step, lanes);
    const float low = f->low, high = f->high;
    VEC_FOR(i, rows) vec_store_some(out + offset + i * step, vec_clamp(sums[i], low, high), lanes);
}
