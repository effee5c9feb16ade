/* The points are 0, a, -a, b, -b and infinity, with a = 1/sqrt(2) and b = sqrt(2). That halves the
 * rounding error of the usual 1 and 2. All the divisions are left to the interpolation. */
#include "kernels/winograd.h"

#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/tile.h"

enum { TILE = WINOGRAD_TILE, PATCH = WINOGRAD_PATCH, LINE = GEMM_LINE, TAPS = 3 };

#define A 0.707106781F
#define B 1.41421356F

ALWAYS_INLINE vec_f32 times_plus(float factor, vec_f32 x, vec_f32 y) {
    return vec_fma(vec_splat(factor), x, y);
}

ALWAYS_INLINE void evaluate_patch(const vec_f32 *d, vec_f32 *v) {
    vec_f32 even_a = times_plus(-2, d[2], d[4]), odd_a = times_plus(-2, d[1], d[3]);
    vec_f32 even_b = times_plus(-0.5F, d[2], d[4]), odd_b = times_plus(-0.5F, d[1], d[3]);
    v[0] = times_plus(-2.5F, d[2], d[0] + d[4]);
    v[1] = times_plus(A, odd_a, even_a);
    v[2] = times_plus(-A, odd_a, even_a);
    v[3] = times_plus(B, odd_b, even_b);
    v[4] = times_plus(-B, odd_b, even_b);
    v[5] = times_plus(-2.5F, d[3], d[1] + d[5]);
}

ALWAYS_INLINE vec_f32 evaluate_filter(const vec_f32 *g, int point) {
    if (point == 0 || point == PATCH - 1) return g[point ? TAPS - 1 : 0];
    const float size = point < 3 ? A : B, square = point < 3 ? 0.5F : 2;
    return times_plus(point % 2 ? size : -size, g[1], times_plus(square, g[2], g[0]));
}

ALWAYS_INLINE void interpolate(const vec_f32 *m, vec_f32 *y) {
    vec_f32 even_a = (m[1] + m[2]) * (-2.0F / 3), odd_a = (m[1] - m[2]) * (A * -2 / 3);
    vec_f32 even_b = (m[3] + m[4]) * (1.0F / 6), odd_b = (m[3] - m[4]) * (B / 6);
    y[0] = m[0] + (even_a + even_b);
    y[1] = odd_a + odd_b;
    y[2] = times_plus(0.5F, even_a, even_b + even_b);
    y[3] = times_plus(0.5F, odd_a, times_plus(2, odd_b, m[5]));
}

ALWAYS_INLINE void transform_patch(const float *image, winograd_tile tile, winograd_steps in,
                                   float *to, int64_t point_step, int lanes, bool inside) {
    vec_f32 rows[PATCH][PATCH], d[PATCH], v[PATCH];
#pragma GCC unroll 1
    for (int y = 0; y < PATCH; y++) {
        const int64_t row = tile.in + y * in.y;
        if (!inside && (y < tile.y.first || y >= tile.y.end)) {
            VEC_FOR(x, PATCH) rows[y][x] = vec_splat(0);
            continue;
        }
        VEC_FOR(x, PATCH)
            d[x] = inside || (x >= tile.x.first && x < tile.x.end)
                       ? vec_load_some(image + (row + x * in.x), lanes)
                       : vec_splat(0);
        evaluate_patch(d, rows[y]);
    }
#pragma GCC unroll 1
    for (int x = 0; x < PATCH; x++, to += point_step) {
        VEC_FOR(y, PATCH) d[y] = rows[y][x];
        evaluate_patch(d, v);
        VEC_FOR(y, PATCH) vec_store(to + y * PATCH * point_step, v[y]);
    }
}

void VEC_NAME(kernel_winograd_patches)(const winograd_block *block) {
    const winograd_block b = *block; /* which the stores cannot alias */
    const int64_t step = winograd_patches_step(b.tile_count, b.channels);
    for (int64_t t = 0; t < b.tile_count; t++) {
        const winograd_tile tile = b.tiles[t];
        const bool inside =
            tile.y.end - tile.y.first == PATCH && tile.x.end - tile.x.first == PATCH;
        for (int64_t c = 0; c < b.channels; c += VEC_LANES) {
            float *to = b.patches + (c / LINE * b.tile_count + t) * LINE + c % LINE;
            const int lanes = vec_lanes_for(b.channels - c);
            if (lanes < VEC_LANES) transform_patch(b.image + c, tile, b.in, to, step, lanes, false);
            else if (inside) transform_patch(b.image + c, tile, b.in, to, step, VEC_LANES, true);
            else transform_patch(b.image + c, tile, b.in, to, step, VEC_LANES, false);
        }
    }
}

/* One row of points, for `depth` channels. */
ALWAYS_INLINE void transform_filter(const float *filter, int64_t tap_step, int64_t depth, int row,
                                    float *to) {
    const int64_t point_step = winograd_point_step(WINOGRAD_DEPTH * PANEL);
    for (int64_t i = 0; i < depth * PANEL; i += VEC_LANES) {
        vec_f32 column[TAPS], across[TAPS];
        VEC_FOR(x, TAPS) {
            VEC_FOR(y, TAPS) column[y] = vec_load(filter + (y * TAPS + x) * tap_step + i);
            across[x] = evaluate_filter(column, row);
        }
        VEC_FOR(x, PATCH) vec_store(to + x * point_step + i, evaluate_filter(across, x));
    }
}

/* The products at a row of points, for some of the channels. */
typedef struct {
    const float *patches, *filter;
    float *sums;
    int64_t patches_step, sums_step, depth, group_step;
    bool resumes;
    const float *ahead[PATCH];
    /* At each point, each tile prefetches a line at its offset from those of these that are not
     * NULL. */
    const float *far_in[PATCH], *far_out[PATCH];
    const winograd_tile *tiles, *next;
} point_products;

ALWAYS_INLINE void multiply(const point_products *p, int point, int64_t row, int rows,
                            int vectors) {
    if (p->far_in[point])
        VEC_FOR(i, rows) __builtin_prefetch(p->far_in[point] + p->next[row + i].in, 0, 2);
    if (p->far_out[point])
        VEC_FOR(i, rows) tile_prefetch(p->far_out[point] + p->tiles[row + i].out);
    float *out = p->sums + point * p->sums_step + row * PANEL;
    vec_f32 sums[GEMM_ROWS * GEMM_VECTORS];
    VEC_FOR(i, rows * vectors) sums[i] = vec_splat(0);
    if (p->resumes)
        VEC_FOR(i, rows)
            VEC_FOR(j, vectors) sums[j * rows + i] = vec_load(out + i * PANEL + j * VEC_LANES);
    tile_multiply_lines(
        sums, rows, vectors, p->patches + point * p->patches_step + row * LINE, p->group_step,
        p->filter + point * winograd_point_step(WINOGRAD_DEPTH * PANEL), p->depth, p->ahead[point]);
    VEC_FOR(i, rows)
        VEC_FOR(j, vectors) vec_store(out + i * PANEL + j * VEC_LANES, sums[j * rows + i]);
}

ALWAYS_INLINE void multiply_tiles(const point_products *p, int64_t first, int64_t count, int rows,
                                  int vectors) {
    for (int point = 0; point < PATCH; point++)
        for (int64_t row = first; row < first + count * rows; row += rows) {
            VEC_OPAQUE(p);
            multiply(p, point, row, rows, vectors);
        }
}

typedef void multiplier(const point_products *p, int64_t first, int64_t count);
#define MULTIPLY(name, rows, vectors)                                                     \
    VEC_CROWDED static void name(const point_products *p, int64_t first, int64_t count) { \
        multiply_tiles(p, first, count, TILE_HEIGHT(rows), vectors);                      \
    }
#define SHAPES(rows) MULTIPLY(narrow_##rows, rows, 1) MULTIPLY(full_##rows, rows, GEMM_VECTORS)
EACH_TILE_HEIGHT(SHAPES)

static void multiply_all(const point_products *p, tile_split split, int64_t columns) {
#define NARROW(rows) TILE_ENTRY(rows, narrow_##rows)
#define FULL(rows) TILE_ENTRY(rows, full_##rows)
    static multiplier *const narrow[] = {NULL, EACH_TILE_HEIGHT(NARROW)};
    static multiplier *const full[] = {NULL, EACH_TILE_HEIGHT(FULL)};
    multiplier *const *by_height = columns > VEC_LANES ? full : narrow;
    if (split.taller) by_height[split.height + 1](p, 0, split.taller);
    by_height[split.height](p, split.taller * (split.height + 1), split.shorter);
}

static void transform_filter_row(const float *filter, int64_t tap_step, int64_t depth, int row,
                                 float *to) {
    VEC_FOR(constant, PATCH)
        if (row == constant) transform_filter(filter, tap_step, depth, constant, to);
}

/* Each point prefetches a 36th of the filter's next channels, or of the next panel's first. The
 * first 32 share out the 16 pixels that each next patch adds, and for the first channels those of
 * the output and the residual. */
ALWAYS_INLINE void choose_prefetches(const winograd_block *b, const winograd_panel *panel,
                                     int64_t c, unsigned point, int i, point_products *p) {
    const int64_t tap_step = b->channels * PANEL, end = c + p->depth;
    p->ahead[i] = panel->filter + (end < b->channels ? end * PANEL : TAPS * TAPS * tap_step) +
                  point / TILE_UNROLL * tap_step +
                  point % TILE_UNROLL * p->depth * (PANEL / TILE_UNROLL);
    p->far_in[i] = p->far_out[i] = NULL;
    if (c && !panel->next) return;
    const unsigned half = point / (TILE * TILE), y = point / TILE % TILE, x = point % TILE;
    const float *out = half == 0 ? panel->out : half == 1 ? panel->finish.residual : NULL;
    if (!c && out) p->far_out[i] = out + y * b->out.y + x * b->out.x;
    if (panel->next && c + half * LINE < end)
        p->far_in[i] = b->image + (y + 2) * b->in.y + (x + 1) * b->in.x + c + half * LINE;
}

static void sum_points(const winograd_block *b, const winograd_panel *panel, int64_t sums_step) {
    const tile_split split = tile_split_of(b->tile_count, GEMM_ROWS);
    float *filter = panel->room + WINOGRAD_POINTS * sums_step;
    point_products p = {.filter = filter,
                        .patches_step = winograd_patches_step(b->tile_count, b->channels),
                        .sums_step = sums_step,
                        .group_step = b->tile_count * LINE,
                        .tiles = b->tiles,
                        .next = panel->next};
    for (int64_t c = 0; c < b->channels; c += WINOGRAD_DEPTH) {
        p.depth = int_min(WINOGRAD_DEPTH, b->channels - c);
        p.resumes = c > 0;
        for (int row = 0; row < PATCH; row++) {
            transform_filter_row(panel->filter + c * PANEL, b->channels * PANEL, p.depth, row,
                                 filter);
            VEC_FOR(i, PATCH) choose_prefetches(b, panel, c, (unsigned)(row * PATCH + i), i, &p);
            p.patches = b->patches + row * PATCH * p.patches_step + c * b->tile_count;
            p.sums = panel->room + row * PATCH * sums_step;
            multiply_all(&p, split, panel->columns);
        }
    }
}

/* A result's rounding error goes with the size of its whole tile. Gives the least result's size
 * less a small share of all of theirs, which over a few columns is negative only if some pixel is a
 * hundred times below the mean. */
ALWAYS_INLINE vec_f32 finish_pixels(const winograd_panel *panel, winograd_tile tile,
                                    winograd_steps out, const float *sums, int64_t sums_step,
                                    int64_t column, int lanes, bool whole) {
    vec_f32 columns[PATCH][TILE], m[PATCH], y[TILE], total = vec_splat(0),
                                                     least = vec_splat(INFINITY);
#pragma GCC unroll 1
    for (int x = 0; x < PATCH; x++, sums += sums_step) {
        VEC_FOR(i, PATCH) m[i] = vec_load(sums + i * PATCH * sums_step);
        interpolate(m, columns[x]);
    }
    for (int row = 0; row < tile.y.length; row++) {
        VEC_FOR(x, PATCH) m[x] = columns[x][row];
        interpolate(m, y);
        VEC_FOR(x, TILE) {
            if (!whole && x >= tile.x.length) break;
            total += vec_abs(y[x]);
            least = vec_min(vec_abs(y[x]), least);
        }
        const int64_t offset = tile.out + row * out.y + column;
        if (whole) finish_column(&panel->finish, y, TILE, column, lanes, panel->out, offset, out.x);
        else
            VEC_FOR(x, TILE)
                if (x < tile.x.length)
                    finish_column(&panel->finish, &y[x], 1, column, lanes, panel->out,
                                  offset + x * out.x, 0);
    }
    return times_plus(-0x1p-11F, total, least);
}

uint64_t VEC_NAME(kernel_winograd_panel)(const winograd_block *b, const winograd_panel *shared) {
    const winograd_panel panel = *shared; /* which the stores cannot alias */
    const int64_t step = winograd_point_step(b->tile_count * PANEL);
    sum_points(b, &panel, step);
    uint64_t spoiled = 0;
    for (int64_t t = 0; t < b->tile_count; t++) {
        const winograd_tile tile = b->tiles[t];
        vec_f32 margin = vec_splat(0);
        for (int64_t column = 0; column < panel.columns; column += VEC_LANES) {
            const float *sums = panel.room + t * PANEL + column;
            const int lanes = vec_lanes_for(panel.columns - column);
            if (lanes == VEC_LANES && tile.y.length == TILE && tile.x.length == TILE)
                margin += finish_pixels(&panel, tile, b->out, sums, step, column, VEC_LANES, true);
            else margin += finish_pixels(&panel, tile, b->out, sums, step, column, lanes, false);
        }
        spoiled |= (uint64_t) !(vec_sum(margin) >= 0) << t;
    }
    return spoiled;
}
