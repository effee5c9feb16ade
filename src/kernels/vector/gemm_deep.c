/* Very deep products, summed in parts. One running sum would grow until it lost most of each term.
 */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/tile.h"

enum { PART = 1024, ROWS = 96 };

/* A part is some of one tap, or several whole ones. */
static void sum_parts(const gemm_block *g, int64_t row, int64_t rows, int64_t column,
                      float *totals) {
    const int64_t taps_each = int_max(PART / g->depth, 1);
    gemm_block part = {.rows = rows,
                       .columns = PANEL,
                       .a = g->a + row,
                       .w = g->w + column * g->tap_count * g->depth,
                       .c = totals,
                       .c_step = PANEL,
                       .finish = {.low = -INFINITY, .high = INFINITY}};
    for (int64_t tap = 0; tap < g->tap_count; tap += taps_each)
        for (int64_t k = 0; k < g->depth; k += PART) {
            const int64_t start = g->taps[tap] + k;
            part.taps = k ? &start : g->taps + tap;
            part.tap_count = int_min(taps_each, g->tap_count - tap);
            part.depth = int_min(PART, g->depth - k);
            VEC_NAME(kernel_gemm)(&part);
            part.w += part.tap_count * part.depth * PANEL;
            part.finish.residual = totals;
        }
}

void VEC_NAME(kernel_gemm_deep)(const gemm_block *g) {
    float totals[ROWS * PANEL];
    for (int64_t column = 0; column < g->columns; column += PANEL)
        for (int64_t top = 0; top < g->rows; top += ROWS) {
            const int64_t rows = int_min(ROWS, g->rows - top);
            sum_parts(g, top, rows, column, totals);
            for (int64_t i = 0; i < rows; i++)
                for (int64_t j = column; j < int_min(column + PANEL, g->columns); j += VEC_LANES) {
                    vec_f32 sum = vec_load(totals + i * PANEL + j - column);
                    finish_column(&g->finish, &sum, 1, j, vec_lanes_for(g->columns - j), g->c,
                                  (top + i) * g->c_step + j, 0);
                }
        }
}
