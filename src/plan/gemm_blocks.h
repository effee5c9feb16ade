/* How one product is cut into blocks for caches and threads. A thread's units are neighbours in
 * row-major order. No choice here changes a result. */
#pragma once

#include "plan/gemm.h"

enum { GEMM_MOST_ROWS = 192 }; /* in a block */

typedef struct {
    int64_t down, across; /* blocks */
    int64_t most_rows, columns; /* in one */
    int64_t row_grain;
    bool
        gathers; /* a thread first copies the block's rows into the order that tiles read them in */
    bool rows_first, is_far; /* as in gemm_block */
} gemm_blocks;

gemm_blocks gemm_choose_blocks(const planner *p, const gemm_spec *spec, int64_t rows,
                               int64_t tasks);

/* The rows of the blocks that are `index` down. */
row_span gemm_block_rows(const gemm_blocks *blocks, int64_t rows, int64_t index);

/* With a row or two, the kernel takes four panels at once. */
static inline int64_t gemm_column_grain(const gemm_packing *w, int64_t rows) {
    return rows <= 2 ? 4 * w->width : w->width;
}
