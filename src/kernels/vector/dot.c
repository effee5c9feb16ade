/* Products with very few columns. Vectors run along the depth, and are summed at the end. */
#include "kernels/vector/deep.h"
#include "kernels/vector/entries.h"

enum { ROWS = 8 };

ALWAYS_INLINE void multiply_add(vec_f32 *sums, int rows, const float *const *a, int64_t k,
                                const float *w, int lanes) {
    vec_f32 weights = vec_load_some(w, lanes);
    VEC_FOR(i, rows) sums[i] = vec_fma(vec_load_some(a[i] + k, lanes), weights, sums[i]);
}

ALWAYS_INLINE void dots(const gemm_block *g, int64_t row, int64_t column, int rows) {
    const int64_t depth = g->depth, whole = depth - depth % VEC_LANES;
    const float *w = g->w + column * g->tap_count * depth, *a[ROWS];
    vec_f32 sums[ROWS];
    VEC_FOR(i, rows) {
        sums[i] = vec_splat(0);
        a[i] = g->a[row + i];
    }
    for (const int64_t *tap = g->taps; tap < g->taps + g->tap_count; tap++, w += depth) {
        for (int64_t k = 0; k < whole; k += VEC_LANES)
            multiply_add(sums, rows, a, *tap + k, w + k, VEC_LANES);
        if (whole < depth)
            multiply_add(sums, rows, a, *tap + whole, w + whole, (int)(depth % VEC_LANES));
    }
    VEC_FOR(i, rows) sums[i] = vec_splat(vec_sum(sums[i]));
    finish_column(&g->finish, sums, rows, column, 1, g->c, row * g->c_step + column, g->c_step);
}

static void dot_whole(const gemm_block *g) {
    int64_t row = 0;
    for (; row + ROWS <= g->rows; row += ROWS)
        for (int64_t column = 0; column < g->columns; column++) dots(g, row, column, ROWS);
    for (; row < g->rows; row++)
        for (int64_t column = 0; column < g->columns; column++) dots(g, row, column, 1);
}

static __attribute__((noinline)) void dot_in_parts(const gemm_block *g) {
    deep_multiply((deep_kernel){dot_whole, 1}, g);
}

void VEC_NAME(kernel_dot)(const gemm_block *g) {
    if (g->tap_count * g->depth > GEMM_LONGEST_SUM * VEC_LANES) dot_in_parts(g);
    else dot_whole(g);
}
