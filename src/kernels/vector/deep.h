/* Very deep products, summed in parts. One running sum would grow until it lost most of each term.
 */
#pragma once

#include "kernels/vector/finish.h"
#include "kernels/vector/tile.h"

enum { DEEP_PART = 1024, DEEP_ROWS = 96 };

/* A kernel for shallow products, and the width of its panels. */
typedef struct {
    void (*multiply)(const gemm_block *block);
    int64_t width;
} deep_kernel;

/* A part is some of one tap, or several whole ones. */
ALWAYS_INLINE void deep_sum_parts(deep_kernel kernel, const gemm_block *g, int64_t row,
                                  int64_t rows, int64_t column, float *totals) {
    const int64_t taps_each = int_max(DEEP_PART / g->depth, 1);
    gemm_block part = {.rows = rows,
                       .columns = kernel.width,
                       .a = g->a + row,
                       .w = g->w + column * g->tap_count * g->depth,
                       .c = totals,
                       .c_step = PANEL,
                       .finish = {.low = -INFINITY, .high = INFINITY}};
    for (int64_t tap = 0; tap < g->tap_count; tap += taps_each)
        for (int64_t k = 0; k < g->depth; k += DEEP_PART) {
            const int64_t start = g->taps[tap] + k;
            part.taps = k ? &start : g->taps + tap;
            part.tap_count = int_min(taps_each, g->tap_count - tap);
            part.depth = int_min(DEEP_PART, g->depth - k);
            kernel.multiply(&part);
            part.w += part.tap_count * part.depth * kernel.width;
            part.finish.residual = totals;
        }
}

ALWAYS_INLINE void deep_multiply(deep_kernel kernel, const gemm_block *g) {
    float totals[DEEP_ROWS * PANEL];
    for (int64_t column = 0; column < g->columns; column += kernel.width)
        for (int64_t top = 0; top < g->rows; top += DEEP_ROWS) {
            const int64_t rows = int_min(DEEP_ROWS, g->rows - top);
            const int64_t end = int_min(column + kernel.width, g->columns);
            deep_sum_parts(kernel, g, top, rows, column, totals);
            for (int64_t i = 0; i < rows; i++)
                for (int64_t j = column; j < end; j += VEC_LANES) {
                    const int lanes = vec_lanes_for(end - j);
                    vec_f32 sum = vec_load_some(totals + i * PANEL + j - column, lanes);
                    finish_column(&g->finish, &sum, 1, j, lanes, g->c, (top + i) * g->c_step + j,
                                  0);
                }
        }
}
