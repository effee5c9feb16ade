/* What the kernels that multiply in register tiles share. */
#pragma once

#include "kernels/vector/vec.h"

enum { PANEL = GEMM_VECTORS * VEC_LANES };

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
    const int64_t tiles = int_ceil_div(rows, tallest);
    return (tile_split){rows / tiles, rows % tiles, tiles - rows % tiles};
}

/* One row of a panel, into L2. */
ALWAYS_INLINE void tile_prefetch(const float *row) {
    VEC_FOR(line, (PANEL + 15) / 16) __builtin_prefetch(row + line * 16, 0, 2);
}

/* As wide a piece of memory, into L1. */
ALWAYS_INLINE void tile_prefetch_near(const float *row) {
    VEC_FOR(line, (PANEL + 15) / 16) __builtin_prefetch(row + line * 16);
}
