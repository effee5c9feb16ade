/* What the kernels that multiply in register tiles share. */
#pragma once

#include "kernels/vector/vec.h"

enum {
    PANEL = GEMM_VECTORS * VEC_LANES,
    MOST_PANELS = 4, /* side by side, when there are too few rows to hide the FMA's latency */
    TILE_UNROLL = 4, /* rows of a panel for each one prefetched */
};

/* X(rows) for every height that a target's tile may have. */
#define EACH_TILE_HEIGHT(X) \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14)
_Static_assert(GEMM_ROWS <= 14, "a tile height is missing");

/* For a table by height, from which the compiler drops the heights that this target lacks. */
#define TILE_HEIGHT(rows) ((rows) < GEMM_ROWS ? (rows) : GEMM_ROWS)
#define TILE_ENTRY(rows, function) (rows) <= GEMM_ROWS ? (function) : NULL,

/* Rows are shared evenly between tiles, since a last tile of one or two would leave the FMA pipes
 * idle: `taller` tiles of height + 1 rows come first, and then `shorter` ones of `height`. */
typedef struct {
    int64_t height, taller, shorter;
} tile_split;

static inline tile_split tile_split_of(int64_t rows, int64_t tallest) {
    if (rows <= tallest) return (tile_split){rows, 0, 1};
    const int64_t tiles = int_ceil_div(rows, tallest);
    return (tile_split){rows / tiles, rows % tiles, tiles - rows % tiles};
}

/* One row of a panel, into L2. */
ALWAYS_INLINE void tile_prefetch(const float *row) {
    VEC_FOR(line, (PANEL + 15) / 16) __builtin_prefetch(row + line * 16, 0, 2);
}

/* As much that is soon to be written, which another core may have to give up. */
ALWAYS_INLINE void tile_claim(float *row) {
    VEC_FOR(line, (PANEL + 15) / 16) __builtin_prefetch(row + line * 16, 1);
}

/* Adds one column of the left matrix times one row of the right to sums[j * rows + i]. The vectors
 * may come from several panels. */
ALWAYS_INLINE void tile_multiply_add(vec_f32 *sums, int rows, int vectors, const float *const *a,
                                     int64_t k, const float *const *panels, int64_t row) {
    vec_f32 weights[MOST_PANELS * GEMM_VECTORS];
    VEC_FOR(j, vectors)
        weights[j] =
            vec_load(panels[j / GEMM_VECTORS] + row * PANEL + j % GEMM_VECTORS * VEC_LANES);
    VEC_FOR(i, rows) {
        vec_f32 x = vec_splat(a[i][k]);
        /* A lone row's weights need no register. */
        VEC_FOR(j, vectors)
            if (rows == 1) sums[j] = vec_fma(x, weights[j], sums[j]);
            else vec_accumulate(&sums[j * rows + i], x, weights[j]);
    }
}

/* The same for `depth` columns that lie in groups, `group_step` apart, of one line from each row.
 */
ALWAYS_INLINE void tile_multiply_lines(vec_f32 *sums, int rows, int vectors, const float *group,
                                       int64_t group_step, const float *w, int64_t depth,
                                       const float *ahead) {
    const float *a[GEMM_ROWS];
    for (; depth >= GEMM_LINE; depth -= GEMM_LINE, group += group_step) {
#pragma GCC unroll 1
        for (const float *at = group; at < group + GEMM_LINE;
             at += TILE_UNROLL, w += TILE_UNROLL * PANEL, ahead += PANEL) {
            tile_prefetch(ahead);
            VEC_FOR(i, rows) a[i] = at + i * GEMM_LINE;
            VEC_FOR(k, TILE_UNROLL) tile_multiply_add(sums, rows, vectors, a, k, &w, k);
        }
        VEC_OPAQUE(depth);
        VEC_OPAQUE(w);
    }
    VEC_FOR(i, rows) a[i] = group + i * GEMM_LINE;
    for (int64_t k = 0; k < depth; k++) tile_multiply_add(sums, rows, vectors, a, k, &w, k);
}
