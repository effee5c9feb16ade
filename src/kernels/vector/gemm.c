/* Matrix products and dense convolutions. One panel of weights stays in cache while tiles of rows
 * pass under it, and the next panel is prefetched meanwhile. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"

enum {
    PANEL = GEMM_VECTORS * VEC_LANES,
    MOST_PANELS = 4, /* side by side, when there are too few rows to hide the FMA's latency */
    UNROLL = 4, /* rows of a panel for each line prefetched */
};

typedef vec_f32 tile_sums[MOST_PANELS * GEMM_VECTORS][GEMM_ROWS];

typedef struct {
    int64_t row, column;
    const float *ahead; /* 1/UNROLL of a panel, to prefetch */
} tile_place;

ALWAYS_INLINE void multiply_add(tile_sums sums, int rows, int vectors, const float *const *a,
                                int64_t k, const float *w, int64_t panel_size) {
    vec_f32 weights[MOST_PANELS * GEMM_VECTORS];
    VEC_FOR(j, vectors)
        weights[j] = vec_load(w + j / GEMM_VECTORS * panel_size + j % GEMM_VECTORS * VEC_LANES);
    VEC_FOR(i, rows) {
        vec_f32 x = vec_splat(a[i][k]);
        VEC_FOR(j, vectors) sums[j][i] = vec_fma(x, weights[j], sums[j][i]);
    }
}

ALWAYS_INLINE void tile(const gemm_block *g, tile_place at, int rows, int vectors) {
    const int64_t depth = g->depth, panel_size = g->tap_count * depth * PANEL;
    const float *w = g->w + at.column / PANEL * panel_size, *ahead = at.ahead, *a[GEMM_ROWS];
    tile_sums sums;
    VEC_FOR(j, vectors)
        VEC_FOR(i, rows) sums[j][i] = vec_splat(0);
    VEC_FOR(i, rows) a[i] = g->a[at.row + i];

    for (const int64_t *tap = g->taps; tap < g->taps + g->tap_count; tap++) {
        int64_t k = *tap;
        const int64_t end = k + depth;
        for (; k + UNROLL <= end; k += UNROLL, w += UNROLL * PANEL, ahead += PANEL) {
            __builtin_prefetch(ahead, 0, 2);
            VEC_FOR(u, UNROLL)
                multiply_add(sums, rows, vectors, a, k + u, w + u * PANEL, panel_size);
        }
        for (; k < end; k++, w += PANEL) multiply_add(sums, rows, vectors, a, k, w, panel_size);
    }

    VEC_FOR(j, vectors) {
        int64_t column = at.column + j * VEC_LANES, offset = at.row * g->c_step + column;
        if (j < vectors - 1 || column + VEC_LANES <= g->columns)
            finish_column(&g->finish, sums[j], rows, column, VEC_LANES, g->c, offset, g->c_step);
        else
            finish_column(&g->finish, sums[j], rows, column, (int)(g->columns - column) % VEC_LANES,
                          g->c, offset, g->c_step);
    }
}

/* A function for each shape of tile, so that each gets the registers to itself. */
typedef void tile_function(const gemm_block *g, const tile_place *at);
#define TILE(name, rows, vectors)                                       \
    static void name(const gemm_block *g, const tile_place *at) {       \
        tile(g, *at, (rows) < GEMM_ROWS ? (rows) : GEMM_ROWS, vectors); \
    }
#define TILES(rows) TILE(narrow_##rows, rows, 1) TILE(full_##rows, rows, GEMM_VECTORS)

/* clang-format off */
TILES(1) TILES(2) TILES(3) TILES(4) TILES(5) TILES(6)
TILE(wide_1, 1, MOST_PANELS * GEMM_VECTORS)
TILE(wide_2, 2, MOST_PANELS / 2 * GEMM_VECTORS)

static tile_function *const narrow[] = {narrow_1, narrow_2, narrow_3, narrow_4, narrow_5, narrow_6};
/* clang-format on */
static tile_function *const full[] = {full_1, full_2, full_3, full_4, full_5, full_6};
static tile_function *const wide[] = {wide_1, wide_2};
_Static_assert(GEMM_VECTORS == 2 && GEMM_ROWS <= COUNT_OF(full), "a tile shape is missing");

void VEC_NAME(kernel_gemm)(const gemm_block *g) {
    const int64_t panel_size = g->tap_count * g->depth * PANEL;
    tile_place at = {0, 0, g->w};
    if (g->rows <= (int64_t)COUNT_OF(wide))
        for (int64_t width = MOST_PANELS / g->rows * PANEL; at.column + width <= g->columns;
             at.column += width)
            wide[g->rows - 1](g, &at);

    /* Rows are shared evenly, since a last tile of one or two would leave the FMA pipes idle. */
    const int64_t tiles = int_ceil_div(g->rows, GEMM_ROWS);
    const int64_t height = g->rows / tiles, taller = g->rows % tiles;
    for (; at.column < g->columns; at.column += PANEL) {
        tile_function *const *shapes = g->columns - at.column > VEC_LANES ? full : narrow;
        const float *next_panel = g->w + (at.column / PANEL + 1) * panel_size;
        at.row = 0;
        for (int64_t t = 0; t < tiles; t++) {
            int64_t rows = height + (t < taller);
            at.ahead = next_panel + int_min(t, UNROLL - 1) * (panel_size / UNROLL);
            shapes[rows - 1](g, &at);
            at.row += rows;
        }
    }
}
