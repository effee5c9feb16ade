/* For kernels that total a row and then scale it. They work on several rows at once, since each
 * pass over a row must wait for the total of the one before. */
#pragma once

#include "kernels/vector/vec.h"

enum { ROWS_AT_ONCE = 4 };

/* `statement` for the vector at each column `j` from `first` to `end`, with `lanes` a constant for
 * all but the last. */
#define EACH_VECTOR(first, end, statement)               \
    do {                                                 \
        int64_t j = (first);                             \
        for (; j + VEC_LANES <= (end); j += VEC_LANES) { \
            const int lanes = VEC_LANES;                 \
            statement;                                   \
        }                                                \
        const int lanes = (int)((end)-j) % VEC_LANES;    \
        if (lanes) statement;                            \
    } while (0)

/* Sets totals[i] to the sum of the vector `term` over row i, in every lane. Sums are of runs, which
 * keeps the rounding error of a long row small. */
#define SUM_EACH_ROW(totals, rows, length, term)                            \
    do {                                                                    \
        VEC_FOR(i, rows) (totals)[i] = vec_splat(0);                        \
        for (int64_t run = 0; run < (length); run += 256 * VEC_LANES) {     \
            const int64_t run_end = int_min(run + 256 * VEC_LANES, length); \
            vec_f32 sums[ROWS_AT_ONCE];                                     \
            VEC_FOR(i, rows) sums[i] = vec_splat(0);                        \
            EACH_VECTOR(run, run_end, VEC_FOR(i, rows) sums[i] += (term));  \
            VEC_FOR(i, rows) (totals)[i] += sums[i];                        \
        }                                                                   \
        VEC_FOR(i, rows) (totals)[i] = vec_splat(vec_sum((totals)[i]));     \
    } while (0)

/* Keeps the first `lanes`. */
ALWAYS_INLINE vec_f32 rows_filled(vec_f32 x, int lanes, float fill) {
    if (lanes == VEC_LANES) return x;
    return vec_select(vec_lane_numbers() < (float)lanes, x, vec_splat(fill));
}
