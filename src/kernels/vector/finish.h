/* The one epilogue that every producer ends with. */
#pragma once

#include "kernels/vector/vec.h"

/* Finishes and stores `vectors` neighbouring vectors of columns from each of `rows` rows; both must
 * be constants. Vector j of row i is sums[j * rows + i], and the last of a row has `lanes`.
 * `offset` places the first in the output, and in the residual. */
ALWAYS_INLINE void finish_tile(const kernel_finish *f, vec_f32 *sums, int rows, int vectors,
                               int64_t column, int lanes, float *out, int64_t offset,
                               int64_t step) {
#define LANES(j) ((j) < vectors - 1 ? VEC_LANES : lanes)
    if (f->scale || f->shift)
        VEC_FOR(j, vectors) {
            const int64_t at = column + j * VEC_LANES;
            vec_f32 shift = f->shift ? vec_load_some(f->shift + at, LANES(j)) : vec_splat(-0.0F);
            vec_f32 scale = f->scale ? vec_load_some(f->scale + at, LANES(j)) : vec_splat(1);
            VEC_FOR(i, rows) sums[j * rows + i] = vec_fma(sums[j * rows + i], scale, shift);
        }
    if (f->residual) {
        const float *row = f->residual + offset;
        VEC_FOR(i, rows) {
            VEC_OPAQUE(row);
            VEC_FOR(j, vectors) sums[j * rows + i] += vec_load_some(row + j * VEC_LANES, LANES(j));
            row += step;
        }
    }
    if (f->low > -INFINITY)
        VEC_FOR(i, rows * vectors) sums[i] = vec_max(vec_splat(f->low), sums[i]);
    if (f->high < INFINITY)
        VEC_FOR(i, rows * vectors) sums[i] = vec_min(vec_splat(f->high), sums[i]);
    out += offset;
    VEC_FOR(i, rows) {
        VEC_OPAQUE(out);
        VEC_FOR(j, vectors) vec_store_some(out + j * VEC_LANES, sums[j * rows + i], LANES(j));
        out += step;
    }
#undef LANES
}

ALWAYS_INLINE void finish_column(const kernel_finish *f, vec_f32 *sums, int rows, int64_t column,
                                 int lanes, float *out, int64_t offset, int64_t step) {
    finish_tile(f, sums, rows, 1, column, lanes, out, offset, step);
}

/* For a kernel that stays on one whole vector of columns, and has no residual. */
typedef struct {
    vec_f32 scale, shift, low, high;
} held_finish;

ALWAYS_INLINE held_finish finish_hold(const kernel_finish *f, int64_t column) {
    return (held_finish){f->scale ? vec_load(f->scale + column) : vec_splat(1),
                         f->shift ? vec_load(f->shift + column) : vec_splat(-0.0F),
                         vec_splat(f->low), vec_splat(f->high)};
}

ALWAYS_INLINE vec_f32 finish_held(const held_finish *f, vec_f32 sum) {
    return vec_min(f->high, vec_max(f->low, vec_fma(sum, f->scale, f->shift)));
}
