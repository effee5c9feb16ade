/* Matrix products and dense convolutions. Weights stay bytes in memory. A slice of a panel is
 * widened into the first cache, and tiles of rows then pass under it. */
#include "kernels/vector/int_entries.h"

enum { TILE_ROWS = 6, SLICE_PAIRS = INT_SAFE_DEPTH / 2, UNROLL = 2 };
enum { LINE = 64, PREFETCH_SHARE = 32 * INT_PANEL, PREFETCH_DISTANCE = 16 * LINE };

/* Tiles, one below the other. */
typedef struct {
    const int16_t *a;
    int64_t a_step, pairs, tiles;
    const void *w;
    const char *ahead; /* the next slice, to prefetch */
    const int32_t *start; /* what every row starts from; NULL to add to its sums */
    vec_i32 (*sums)[2];
} tile_stack;

ALWAYS_INLINE void multiply_add(vec_i32 sums[][2], int rows, int vectors, int_type type,
                                const int16_t *const *a, const char *w, int64_t pair) {
    vec_i16 weights[2];
    VEC_FOR(j, vectors) {
        weights[j] = vec_load_shorts(type, w + (2 * pair + j) * VEC_SHORTS * int_type_size(type));
        VEC_IN_REGISTER(weights[j]);
    }
    VEC_FOR(i, rows) {
        int32_t two;
        memcpy(&two, a[i] + 2 * pair, sizeof two);
        VEC_FOR(j, vectors)
            sums[i][j] = vec_dot_pairs(sums[i][j], (vec_i16)vec_splat_int(two), weights[j]);
    }
}

/* Each of the first few tiles asks for a share of the next slice. */
ALWAYS_INLINE void prefetch_share(const tile_stack *t, int64_t tile) {
    const int64_t end = int_min((tile + 1) * PREFETCH_SHARE, t->pairs * 2 * INT_PANEL);
    for (int64_t at = tile * PREFETCH_SHARE; at < end; at += LINE)
        __builtin_prefetch(t->ahead + at, 0, 2);
}

/* `type` is that of the weights. */
ALWAYS_INLINE void run_tiles(tile_stack t, int rows, int vectors, int_type type) {
    const int16_t *a[TILE_ROWS];
    VEC_FOR(i, rows) a[i] = t.a + i * t.a_step;
    for (int64_t tile = 0; tile < t.tiles; tile++, t.sums += rows) {
        if (rows == TILE_ROWS) prefetch_share(&t, tile);
        vec_i32 sums[TILE_ROWS][2];
        if (t.start) {
            VEC_FOR(i, rows)
                VEC_FOR(j, vectors) sums[i][j] = vec_load_ints(t.start + j * VEC_LANES);
        } else {
            VEC_FOR(i, rows)
                VEC_FOR(j, vectors) sums[i][j] = t.sums[i][j];
        }
        int64_t pair = 0;
        for (; pair + UNROLL <= t.pairs; pair += UNROLL) {
            if (type == INT_I8)
                __builtin_prefetch((const char *)t.w + 2 * pair * INT_PANEL + PREFETCH_DISTANCE);
            VEC_FOR(u, UNROLL) multiply_add(sums, rows, vectors, type, a, t.w, pair + u);
        }
        if (pair < t.pairs) multiply_add(sums, rows, vectors, type, a, t.w, pair);
        VEC_FOR(i, rows) {
            VEC_FOR(j, vectors) t.sums[i][j] = sums[i][j];
            a[i] += rows * t.a_step;
        }
    }
}

/* A function for each shape of tile, so that each gets the registers to itself. */
typedef void tile_function(const tile_stack *t);
#define TILE(name, rows, vectors, type) \
    static void name(const tile_stack *t) { run_tiles(*t, rows, vectors, type); }
#define TILES(rows) TILE(narrow_##rows, rows, 1, INT_I16) TILE(full_##rows, rows, 2, INT_I16)

/* clang-format off */
TILES(1) TILES(2) TILES(3) TILES(4) TILES(5) TILES(6)
TILE(direct_1, 1, 2, INT_I8) TILE(direct_2, 2, 2, INT_I8) TILE(direct_3, 3, 2, INT_I8)

static tile_function *const narrow[] = {narrow_1, narrow_2, narrow_3, narrow_4, narrow_5, narrow_6};
/* clang-format on */
static tile_function *const full[] = {full_1, full_2, full_3, full_4, full_5, full_6};
static tile_function *const direct[] = {direct_1, direct_2, direct_3};

static void add_slice(const int_gemm_block *g, tile_stack t, int64_t columns) {
    /* A few rows would not repay a widened copy. */
    if (g->rows <= (int64_t)COUNT_OF(direct) && !g->filter.zero_point) {
        direct[g->rows - 1](&t);
        return;
    }
    vec_i16 weights[2 * SLICE_PAIRS];
    widen_pairs(t.w, g->filter.zero_point, t.pairs, weights);
    t.w = weights;
    tile_function *const *shapes = columns > VEC_LANES ? full : narrow;
    const int64_t rest = g->rows % TILE_ROWS, whole = g->rows - rest;
    t.tiles = whole / TILE_ROWS;
    if (whole) shapes[TILE_ROWS - 1](&t);
    t.a += whole * t.a_step, t.sums += whole, t.tiles = 1;
    if (rest) shapes[rest - 1](&t);
}

static void carry(int_panel_sums *s, int64_t totals[][INT_PANEL]) {
    for (int64_t row = 0; row < s->rows; row++)
        for (int j = 0; j < s->columns; j++)
            totals[row][j] += s->sums[row][j / VEC_LANES][j % VEC_LANES];
    s->carried = (const int64_t(*)[INT_PANEL])totals;
}

void VEC_NAME(int_gemm)(const int_gemm_block *g) {
    const int64_t pairs = (g->depth + 1) / 2;
    const int8_t *w = g->filter.panels;
    const bool wide = g->results.finish->mode == FINISH_WIDE;
    int_results to = g->results;
    int64_t totals[INT_BLOCK_ROWS][INT_PANEL];
    int_panel_sums s;
    s.rows = g->rows;
    for (int64_t left = g->columns; left > 0; left -= INT_PANEL, to.column += INT_PANEL) {
        s.columns = int_min(left, INT_PANEL), s.carried = NULL;
        if (wide) memset(totals, 0, sizeof totals);
        tile_stack t = {.a_step = g->depth, .tiles = 1, .sums = s.sums};
        for (int64_t done = 0; done < pairs; done += SLICE_PAIRS) {
            if (done && wide) carry(&s, totals);
            t.start = done && !wide ? NULL : to.finish->start + to.column;
            t.a = g->a + 2 * done, t.w = w, t.pairs = int_min(pairs - done, SLICE_PAIRS);
            t.ahead = (const char *)(w += t.pairs * 2 * INT_PANEL);
            add_slice(g, t, s.columns);
        }
        VEC_NAME(int_finish)(&s, &to);
    }
}

void VEC_NAME(int_dot)(const int_gemm_block *g) {
    const int16_t zero_point = g->filter.zero_point;
    const int32_t *start = g->results.finish->start + g->results.column;
    int_panel_sums s;
    s.rows = g->rows, s.columns = g->columns, s.carried = NULL;
    for (int64_t row = 0; row < g->rows; row++)
        for (int64_t j = 0; j < g->columns; j++) {
            const int16_t *a = g->a + row * g->depth;
            const int8_t *w = g->filter.panels + j * int_round_up(g->depth, 2);
            vec_i32 sums = {start[j]};
            int64_t k = 0;
            for (; k + VEC_SHORTS <= g->depth; k += VEC_SHORTS)
                sums = vec_dot_pairs(sums, vec_load_shorts(INT_I16, a + k),
                                     vec_load_shorts(INT_I8, w + k) - zero_point);
            uint32_t sum = vec_sum_ints(sums);
            for (; k < g->depth; k++) sum += (uint32_t)(a[k] * (w[k] - zero_point));
            s.sums[row][0][j] = (int32_t)sum;
        }
    VEC_NAME(int_finish)(&s, &g->results);
}
