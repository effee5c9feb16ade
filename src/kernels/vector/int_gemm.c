/* Matrix products and dense convolutions. Weights stay bytes in memory, and tiles of rows pass
 * under a slice of a panel in the first cache. A lane takes a group of four bytes from a row: a
 * quad, or a pair of 16 bits, for which the slice is first widened. */
#include "kernels/vector/int_entries.h"

enum { TILE_ROWS = 6, SLICE_GROUPS = INT_SAFE_DEPTH / 2, UNROLL = 2 };
enum { LINE = 64, PREFETCH_GROUPS = 16, PREFETCH_DISTANCE = 16 * LINE };

typedef enum { QUADS, BYTE_PAIRS, WIDENED_PAIRS } weight_form;

/* Tiles, one below the other. */
typedef struct {
    const char *a;
    int64_t a_step, groups, tiles;
    const char *w;
    const char *ahead; /* the next slice, to prefetch */
    const vec_i32 *start; /* what every row starts from; NULL to add to its sums */
    vec_i32 (*sums)[2];
} tile_stack;

/* The bytes that a group takes in a panel. */
ALWAYS_INLINE int64_t group_size(weight_form form) {
    return (form == BYTE_PAIRS ? 2 : 4) * INT_PANEL;
}

ALWAYS_INLINE void multiply_add(vec_i32 sums[][2], int rows, int vectors, weight_form form,
                                const char *const *a, const char *w, int64_t group) {
    vec_i16 weights[2];
    VEC_FOR(j, vectors) {
        weights[j] = vec_load_shorts(form == BYTE_PAIRS ? INT_I8 : INT_I16,
                                     w + (2 * group + j) * (group_size(form) / 2));
        VEC_IN_REGISTER(weights[j]);
    }
    VEC_FOR(i, rows) {
        int32_t bytes;
        memcpy(&bytes, a[i] + 4 * group, sizeof bytes);
        const vec_i32 x = vec_splat_int(bytes);
        VEC_FOR(j, vectors)
            sums[i][j] = form == QUADS ? vec_dot_quads(sums[i][j], x, (vec_i32)weights[j])
                                       : vec_dot_pairs(sums[i][j], (vec_i16)x, weights[j]);
    }
}

/* Each of the first few tiles asks for a share of the next slice. */
ALWAYS_INLINE void prefetch_share(const tile_stack *t, int64_t tile, int64_t size) {
    const int64_t end = int_min((tile + 1) * PREFETCH_GROUPS, t->groups) * size;
    for (int64_t at = tile * PREFETCH_GROUPS * size; at < end; at += LINE)
        __builtin_prefetch(t->ahead + at, 0, 2);
}

ALWAYS_INLINE void run_tiles(tile_stack t, int rows, int vectors, weight_form form) {
    const char *a[TILE_ROWS];
    VEC_FOR(i, rows) a[i] = t.a + i * t.a_step;
    for (int64_t tile = 0; tile < t.tiles; tile++, t.sums += rows) {
        if (rows == TILE_ROWS)
            prefetch_share(&t, tile, group_size(form == QUADS ? QUADS : BYTE_PAIRS));
        vec_i32 sums[TILE_ROWS][2];
        if (t.start) {
            VEC_FOR(i, rows)
                VEC_FOR(j, vectors) sums[i][j] = t.start[j];
        } else {
            VEC_FOR(i, rows)
                VEC_FOR(j, vectors) sums[i][j] = t.sums[i][j];
        }
        int64_t group = 0;
        for (; group + UNROLL <= t.groups; group += UNROLL) {
            if (form == BYTE_PAIRS)
                __builtin_prefetch(t.w + group * group_size(form) + PREFETCH_DISTANCE);
            VEC_FOR(u, UNROLL) multiply_add(sums, rows, vectors, form, a, t.w, group + u);
        }
        if (group < t.groups) multiply_add(sums, rows, vectors, form, a, t.w, group);
        VEC_FOR(i, rows) {
            VEC_FOR(j, vectors) t.sums[i][j] = sums[i][j];
            a[i] += rows * t.a_step;
        }
    }
}

/* A function for each shape of tile, so that each gets the registers to itself. */
typedef void tile_function(const tile_stack *t);
#define TILE(form, vectors, rows)                                       \
    static void tile_##form##_##vectors##x##rows(const tile_stack *t) { \
        run_tiles(*t, rows, vectors, form);                             \
    }
#define TILE_NAME(form, vectors, rows) tile_##form##_##vectors##x##rows,

/* clang-format off */
#define LOW_TILES(X, ...) X(__VA_ARGS__, 1) X(__VA_ARGS__, 2) X(__VA_ARGS__, 3)
#define ALL_TILES(X, ...) LOW_TILES(X, __VA_ARGS__) X(__VA_ARGS__, 4) X(__VA_ARGS__, 5) X(__VA_ARGS__, 6)
ALL_TILES(TILE, QUADS, 1) ALL_TILES(TILE, QUADS, 2)
ALL_TILES(TILE, WIDENED_PAIRS, 1) ALL_TILES(TILE, WIDENED_PAIRS, 2)
LOW_TILES(TILE, BYTE_PAIRS, 2)

/* By whether they take a whole panel, and by height. */
typedef tile_function *const tile_table[2][TILE_ROWS];
static tile_table quads = {{ALL_TILES(TILE_NAME, QUADS, 1)}, {ALL_TILES(TILE_NAME, QUADS, 2)}};
static tile_table widened = {{ALL_TILES(TILE_NAME, WIDENED_PAIRS, 1)}, {ALL_TILES(TILE_NAME, WIDENED_PAIRS, 2)}};
static tile_function *const direct[] = {LOW_TILES(TILE_NAME, BYTE_PAIRS, 2)};
/* clang-format on */

static void run_stack(tile_table table, tile_stack t, const int_panel_sums *s) {
    tile_function *const *heights = table[s->columns > VEC_LANES];
    const int64_t rest = s->rows % TILE_ROWS, whole = s->rows - rest;
    t.tiles = whole / TILE_ROWS;
    if (whole) heights[TILE_ROWS - 1](&t);
    t.a += whole * t.a_step, t.sums += whole, t.tiles = 1;
    if (rest) heights[rest - 1](&t);
}

static void add_slice(const int_filter *filter, tile_stack t, const int_panel_sums *s) {
    if (filter->in_quads) {
        run_stack(quads, t, s);
    } else if (s->rows <= (int64_t)COUNT_OF(direct) && !filter->zero_point) {
        /* A few rows would not repay a widened copy. */
        direct[s->rows - 1](&t);
    } else {
        vec_i16 weights[2 * SLICE_GROUPS];
        widen_pairs((const int8_t *)t.w, filter->zero_point, t.groups, weights);
        t.w = (const char *)weights;
        run_stack(widened, t, s);
    }
}

static void carry(int_panel_sums *s, int64_t totals[][INT_PANEL]) {
    for (int64_t row = 0; row < s->rows; row++)
        for (int j = 0; j < s->columns; j++)
            totals[row][j] += s->sums[row][j / VEC_LANES][j % VEC_LANES];
    s->carried = (const int64_t(*)[INT_PANEL])totals;
}

void VEC_NAME(int_gemm)(const int_gemm_block *g) {
    const bool in_quads = g->filter.in_quads, wide = g->results.finish->mode == FINISH_WIDE;
    const int64_t row_size = in_quads ? g->depth : 2 * g->depth, groups = (row_size + 3) / 4;
    const int64_t size = group_size(in_quads ? QUADS : BYTE_PAIRS);
    const char *w = (const char *)g->filter.panels;
    int_results to = g->results;
    int64_t totals[INT_BLOCK_ROWS][INT_PANEL];
    int_panel_sums s;
    s.rows = g->rows;
    for (int64_t left = g->columns; left > 0; left -= INT_PANEL, to.column += INT_PANEL) {
        s.columns = int_min(left, INT_PANEL), s.carried = NULL;
        if (wide) memset(totals, 0, sizeof totals);
        vec_i32 start[2];
        VEC_FOR(j, 2) start[j] = vec_load_ints(to.finish->start + to.column + j * VEC_LANES);
        if (in_quads)
            VEC_FOR(j, 2)
                start[j] = quad_start(start[j], g->source, vec_load_ints(w)), w += VEC_BYTES;
        tile_stack t = {.a_step = row_size, .tiles = 1, .sums = s.sums};
        for (int64_t done = 0; done < groups; done += SLICE_GROUPS) {
            if (done && wide) carry(&s, totals);
            t.start = done && !wide ? NULL : start;
            t.a = (const char *)g->a + 4 * done, t.w = w;
            t.groups = int_min(groups - done, SLICE_GROUPS);
            t.ahead = w += t.groups * size;
            add_slice(&g->filter, t, &s);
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
            const int16_t *a = (const int16_t *)g->a + row * g->depth;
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
