/* Depthwise convolution. A tile is a few neighbouring pixels by one vector of channels. For the
 * usual windows a row of the filter sits in registers and slides, so each input is loaded once. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/taps.h"

enum { TILE = 7, WIDEST_SLIDING = 7, PART = 4 }; /* 7 divides the maps of most image classifiers */

typedef struct {
    int64_t row, pixel; /* the first of the output */
    tap_range rows; /* of the window */
    int64_t channel, end_channel;
} tile_place;

/* `origin` is where in the image's row the tile's first window starts, perhaps in the padding. */
ALWAYS_INLINE void slide(const window_rows *d, vec_f32 *sums, const float *line,
                         const float *filter, int64_t origin, int window, int stride, bool inside) {
    vec_f32 weights[WIDEST_SLIDING];
    VEC_FOR(k, window) {
        VEC_OPAQUE(filter);
        weights[k] = vec_load(filter);
        filter += d->filter_step;
    }
    const float *next = line + origin * d->image_step;
    VEC_FOR(i, (TILE - 1) * stride + window) {
        VEC_OPAQUE(next);
        const float *pixel = next;
        next += d->image_step;
        if (!inside && (uint64_t)(origin + i) >= (uint64_t)d->x.input) continue;
        vec_f32 x = vec_load(pixel);
        VEC_FOR(k, window) {
            if (i >= k && (i - k) % stride == 0 && (i - k) / stride < TILE)
                vec_accumulate(&sums[(i - k) / stride], x, weights[k]);
        }
    }
}

ALWAYS_INLINE void gather(const window_rows *d, vec_f32 *sums, const float *line,
                          const float *filter, int64_t origin, int lanes) {
    for (int64_t k = 0; k < d->x.window; k++) {
        vec_f32 weight = vec_load_some(filter + k * d->filter_step, lanes);
        VEC_FOR(i, TILE) {
            int64_t at = origin + i * d->x.stride + k * d->x.dilation;
            if ((uint64_t)at < (uint64_t)d->x.input)
                sums[i] = vec_fma(vec_load_some(line + at * d->image_step, lanes), weight, sums[i]);
        }
    }
}

/* A window of any width, a few places at a time. */
ALWAYS_INLINE void slide_in_parts(const window_rows *d, vec_f32 *sums, const float *line,
                                  const float *filter, int64_t origin, int stride, bool inside) {
    int64_t k = 0;
    for (; k + PART <= d->x.window; k += PART)
        slide(d, sums, line, filter + k * d->filter_step, origin + k, PART, stride, inside);
    for (; k < d->x.window; k++)
        slide(d, sums, line, filter + k * d->filter_step, origin + k, 1, stride, inside);
}

/* Some channels of a tile. A stride of 0 takes any geometry; the others need a whole vector of
 * channels. A window of 0 takes any width. */
ALWAYS_INLINE void tiles(const window_rows *shared, const tile_place *at, int window, int stride,
                         bool inside) {
    const window_rows copy = *shared, *d = &copy; /* which the stores cannot alias */
    const int64_t channels = d->channels, origin = at->pixel * d->x.stride - d->x.pad_before;
    const int64_t pixels = d->end_pixel - at->pixel;
    const int lanes = stride ? VEC_LANES : vec_lanes_for(channels);
    const int64_t line_size = d->x.input * d->image_step,
                  filter_line = d->x.window * d->filter_step;
    const float *top = d->image + (at->rows.origin + at->rows.first * d->y.dilation) * line_size;
    for (int64_t next = at->channel; next < at->end_channel; next += VEC_LANES) {
        int64_t c = int_min(next, channels - lanes); /* the last vector overlaps the one before */
        vec_f32 sums[TILE];
        VEC_FOR(i, TILE) sums[i] = vec_splat(0);
        const float *line = top + c, *filter = d->filter + at->rows.first * filter_line + c;
        for (int64_t k = at->rows.end - at->rows.first; k > 0;
             k--, line += d->y.dilation * line_size, filter += filter_line) {
            if (window) slide(d, sums, line, filter, origin, window, stride, inside);
            else if (stride) slide_in_parts(d, sums, line, filter, origin, stride, inside);
            else gather(d, sums, line, filter, origin, lanes);
        }
        int64_t offset = (at->row * d->x.output + at->pixel) * d->out_step + c;
        if (inside || pixels >= TILE) {
            finish_column(&d->finish, sums, TILE, c, lanes, d->out, offset, d->out_step);
            continue;
        }
        VEC_FOR(i, TILE - 1) {
            if (i < pixels)
                finish_column(&d->finish, &sums[i], 1, c, lanes, d->out, offset + i * d->out_step,
                              0);
        }
    }
}

typedef void tiles_function(const window_rows *d, const tile_place *at);

#define SLIDING(window, stride)                                                          \
    static void inside_##window##_##stride(const window_rows *d, const tile_place *at) { \
        tiles(d, at, window, stride, true);                                              \
    }                                                                                    \
    static void edge_##window##_##stride(const window_rows *d, const tile_place *at) {   \
        tiles(d, at, window, stride, false);                                             \
    }
#define ROW(window, stride) \
    { window, stride, inside_##window##_##stride, edge_##window##_##stride }

/* clang-format off */
 SLIDING(5, 1) SLIDING(5, 2) SLIDING(7, 1) SLIDING(0, 1) SLIDING(0, 2)

static void any_window(const window_rows *d, const tile_place *at) { tiles(d, at, 0, 0, false); }
/* clang-format on */

typedef struct {
    int window, stride;
    tiles_function *inside, *edge;
} variant;

static variant choose(const window_rows *d) {
    static const variant sliding[] = {ROW(5, 1), ROW(5, 2), ROW(7, 1), ROW(0, 1), ROW(0, 2)};
    for (size_t i = 0; i < COUNT_OF(sliding) && d->x.dilation == 1 && d->channels >= VEC_LANES; i++)
        if ((!sliding[i].window || sliding[i].window == d->x.window) &&
            sliding[i].stride == d->x.stride)
            return sliding[i];
    return (variant){0, 0, any_window, any_window};
}

void VEC_NAME(kernel_depthwise)(const window_rows *d) {
    if (VEC_NAME(kernel_depthwise_narrow)(d)) return;
    const variant chosen = choose(d);
    const int64_t group = taps_channel_group(d, 2 * GEMM_LINE);
    for (int64_t c = 0; c < d->channels; c += group)
        EACH_ROW(row, d)
            for (tile_place at = {row, d->first_pixel, taps_inside(&d->y, row), c,
                                  int_min(c + group, d->channels)};
                 at.pixel < d->end_pixel; at.pixel += TILE) {
                int64_t origin = at.pixel * d->x.stride - d->x.pad_before;
                bool inside = origin >= 0 && at.pixel + TILE <= d->end_pixel &&
                              origin + (TILE - 1) * d->x.stride + d->x.window <= d->x.input;
                (inside ? chosen.inside : chosen.edge)(d, &at);
            }
}
