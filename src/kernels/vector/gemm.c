/* Matrix products and dense convolutions, in tiles of a few rows by one panel of weights. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/tile.h"

ALWAYS_INLINE void step_panels(const float **panels, int vectors, int rows) {
    VEC_FOR(p, (vectors + 1) / GEMM_VECTORS) {
        panels[p] += rows * PANEL;
        VEC_OPAQUE(panels[p]);
    }
}

ALWAYS_INLINE void multiply_taps(vec_f32 *sums, const gemm_block *g, int64_t row, const float *w,
                                 const float *ahead, int rows, int vectors) {
    const int64_t *tap = g->taps;
    const float *a[GEMM_ROWS], *panels[MOST_PANELS];
    VEC_FOR(i, rows) a[i] = g->a[row + i];
    VEC_FOR(p, MOST_PANELS) panels[p] = w + p * g->tap_count * g->depth * PANEL;
    do {
        int64_t k = *tap;
        const int64_t end = k + g->depth;
        for (; k + TILE_UNROLL <= end; k += TILE_UNROLL, ahead += PANEL) {
            if (vectors <= GEMM_VECTORS) tile_prefetch(ahead);
            VEC_FOR(u, TILE_UNROLL) tile_multiply_add(sums, rows, vectors, a, k + u, panels, u);
            step_panels(panels, vectors, TILE_UNROLL);
            VEC_OPAQUE(k);
        }
        for (; k < end; k++) {
            tile_multiply_add(sums, rows, vectors, a, k, panels, 0);
            step_panels(panels, vectors, 1);
            VEC_OPAQUE(k);
        }
    } while (++tap < g->taps + g->tap_count);
}

ALWAYS_INLINE int64_t gathered_step(const gemm_block *g) {
    return (g->tap_count * g->depth + GEMM_LINE - 1) & -GEMM_LINE;
}

ALWAYS_INLINE void tile(const gemm_block *g, int64_t row, int64_t column, const float *w,
                        const float *ahead, int rows, int vectors) {
    vec_f32 sums[MOST_PANELS * GEMM_VECTORS * GEMM_ROWS];
    VEC_FOR(i, rows * vectors) sums[i] = vec_splat(0);
    /* Gathering is for blocks so tall that their tiles are nearly whole. */
    if (vectors == GEMM_VECTORS && rows > GEMM_ROWS / 2 && g->gathered)
        tile_multiply_lines(sums, rows, vectors, g->gathered + row * gathered_step(g),
                            rows * GEMM_LINE, w, g->tap_count * g->depth, ahead);
    else multiply_taps(sums, g, row, w, ahead, rows, vectors);

    const int64_t offset = row * g->c_step + column,
                  last = g->columns - column - (vectors - 1) * VEC_LANES;
    if (last >= VEC_LANES)
        finish_tile(&g->finish, sums, rows, vectors, column, VEC_LANES, g->c, offset, g->c_step);
    else
        finish_tile(&g->finish, sums, rows, vectors, column, (int)(last & (VEC_LANES - 1)), g->c,
                    offset, g->c_step);
}

/* A function for each shape of tile, so that each gets the registers to itself. */
typedef void tile_function(const gemm_block *g, int64_t row, int64_t column, const float *w,
                           const float *ahead);
#define TILE(name, rows, vectors)                                                                  \
    VEC_CROWDED static void name(const gemm_block *g, int64_t row, int64_t column, const float *w, \
                                 const float *ahead) {                                             \
        tile(g, row, column, w, ahead, TILE_HEIGHT(rows), vectors);                                \
    }
#define SHAPES(rows) TILE(narrow_##rows, rows, 1) TILE(full_##rows, rows, GEMM_VECTORS)
#define NARROW(rows) TILE_ENTRY(rows, narrow_##rows)
#define FULL(rows) TILE_ENTRY(rows, full_##rows)

/* clang-format off */
EACH_TILE_HEIGHT(SHAPES)
TILE(wide_1, 1, MOST_PANELS * GEMM_VECTORS)
TILE(wide_2, 2, MOST_PANELS / 2 * GEMM_VECTORS)

static tile_function *const narrow[] = {NULL, EACH_TILE_HEIGHT(NARROW)};
/* clang-format on */
static tile_function *const full[] = {NULL, EACH_TILE_HEIGHT(FULL)};
static tile_function *const wide[] = {NULL, wide_1, wide_2};
_Static_assert(GEMM_VECTORS == 2, "a tile shape is missing");

/* A tile's lines of the output and the residual arrive while it multiplies. */
ALWAYS_INLINE void prefetch_output(const gemm_block *g, int64_t row, int64_t column) {
    const int64_t offset = row * g->c_step + column, step = g->c_step;
    VEC_FOR(i, GEMM_ROWS) tile_claim(g->c + offset + i * step);
    if (g->finish.residual)
        VEC_FOR(i, GEMM_ROWS) tile_prefetch(g->finish.residual + offset + i * step);
}

/* The first few tiles under a panel each prefetch a part of the next panel. */
ALWAYS_INLINE void run_tile(const gemm_block *g, int64_t index, int64_t row, int64_t rows,
                            int64_t column, int64_t depth) {
    const float *w = g->w + column * depth;
    if (g->is_far) prefetch_output(g, row, column);
    (g->columns - column > VEC_LANES ? full : narrow)[rows](
        g, row, column, w,
        w + (PANEL + int_min(index, TILE_UNROLL - 1) * (PANEL / TILE_UNROLL)) * depth);
}

#define EACH_TILE(t, row, rows, split) \
    for (int64_t t = 0, row = 0, rows; \
         rows = (split).height + (t < (split).taller), row < g->rows; t++, row += rows)

void VEC_NAME(kernel_gemm)(const gemm_block *g) {
    const int64_t depth = g->tap_count * g->depth;
    if (depth > GEMM_LONGEST_SUM) {
        VEC_NAME(kernel_gemm_deep)(g);
        return;
    }
    int64_t first = 0;
    if (g->rows < (int64_t)COUNT_OF(wide)) {
        const int64_t width = (MOST_PANELS * PANEL) >> (g->rows - 1);
        first = g->columns & -width;
        for (int64_t done = 0; done < first; done += width) {
            const int64_t column = g->backward ? first - width - done : done;
            wide[g->rows](g, 0, column, g->w + column * depth, g->w);
        }
        if (first == g->columns) return;
    }
    const tile_split split = tile_split_of(g->rows, GEMM_ROWS);
    if (g->rows_first) {
        EACH_TILE(t, row, rows, split)
            for (int64_t column = first; column < g->columns; column += PANEL)
                run_tile(g, t, row, rows, column, depth);
        return;
    }
    for (int64_t column = first; column < g->columns; column += PANEL)
        EACH_TILE(t, row, rows, split) run_tile(g, t, row, rows, column, depth);
}

void VEC_NAME(kernel_gather_rows)(const gemm_block *g, float *to) {
    const tile_split split = tile_split_of(g->rows, GEMM_ROWS);
    const int64_t depth = g->depth, whole = depth & -GEMM_LINE;
    EACH_TILE(t, row, rows, split)
        for (const int64_t *tap = g->taps; tap < g->taps + g->tap_count;
             tap++, to += rows * int_round_up(depth, GEMM_LINE))
            for (int64_t i = 0; i < rows; i++) {
                const float *from = g->a[row + i] + *tap;
                float *line = to + i * GEMM_LINE;
                for (int64_t k = 0; k < whole; k += GEMM_LINE, line += rows * GEMM_LINE)
                    VEC_FOR(j, GEMM_LINE / VEC_LANES)
                        vec_store(line + j * VEC_LANES, vec_load(from + k + j * VEC_LANES));
                if (whole < depth)
                    memcpy(line, from + whole, (size_t)(depth - whole) * sizeof *line);
            }
}
