/* Depthwise convolutions of any window, two taps to a multiplication. See int_ring. */
#include "kernels/vector/int_entries.h"
#include "kernels/vector/taps.h"

enum { TILE_PIXELS = 2 * INT_PIXEL_GRAIN };

ALWAYS_INLINE vec_i16 load_pairs(int_type type, const void *first, const void *second,
                                 int16_t zero_point) {
    return (type == INT_I16 ? vec_pair_up(vec_shorts_to_ints(first), vec_shorts_to_ints(second))
                            : vec_bytes_to_pairs(type, first, second)) -
           zero_point;
}

/* One entry of a plane, for every vector of channels, where a pixel may be outside the image. */
ALWAYS_INLINE void stage_edge(int_type type, const int_depthwise_block *d, int64_t line, int64_t x,
                              vec_i16 *to, int64_t to_step) {
    const int_array image = d->image;
    const int64_t next = x + d->x.dilation, columns = d->columns;
    const bool has_first = x >= 0 && x < d->x.input, has_second = next >= 0 && next < d->x.input;
    const vec_i16 mask = vec_pair_up(vec_splat_int(-has_first), vec_splat_int(-has_second));
    const int64_t first = line + (has_first ? x : 0) * d->channels;
    const int64_t second = line + (has_second ? next : 0) * d->channels;
    for (int64_t c = 0; c < columns; c += VEC_LANES, to += to_step) {
        vec_u8 copies[2];
        *to = mask & load_pairs(type, vec_readable(type, &image, first + c, &copies[0]),
                                vec_readable(type, &image, second + c, &copies[1]),
                                (int16_t)image.zero_point);
    }
}

/* Entries `first` to `end` pair two pixels of the image. */
typedef struct {
    int64_t origin, first, end;
} plane_span;

ALWAYS_INLINE void stage_plane(int_type type, const int_depthwise_block *d, int64_t row,
                               plane_span span, int64_t length, vec_i16 *to) {
    const int64_t size = int_type_size(type), to_step = d->ring.planes * d->ring.plane_length;
    const int64_t line = row * d->x.input * d->channels + d->results.column;
    const int64_t step = d->x.stride * d->channels * size, gap = d->x.dilation * d->channels * size;
    const int16_t zero_point = (int16_t)d->image.zero_point;
    /* A last vector that is not full reads into the pixels after, which the array may lack. */
    const int64_t reach = (d->x.input - 1) * d->channels + int_round_up(d->columns, VEC_LANES);
    if (line + reach > d->image.count) span.end = span.first;

    for (int64_t i = 0; i < length; i++) {
        if (i == span.first && (i = span.end) == length) break;
        stage_edge(type, d, line, span.origin + i * d->x.stride, to + i, to_step);
    }
    if (span.first == span.end) return;
    const char *start = (const char *)d->image.data +
                        (line + (span.origin + span.first * d->x.stride) * d->channels) * size;
    for (int64_t c = 0, columns = d->columns; c < columns; c += VEC_LANES, to += to_step) {
        const char *from = start + c * size;
#pragma GCC unroll 2
        for (int64_t i = span.first; i < span.end; i++, from += step)
            to[i] = load_pairs(type, from, from + gap, zero_point);
    }
}

static __attribute__((noinline)) void stage_row(const int_depthwise_block *d, int64_t row,
                                                vec_i16 *to) {
    const kernel_axis *x = &d->x;
    const int64_t length = d->pixels + d->ring.overhang;
    for (int64_t plane = 0; plane < d->ring.planes; plane++, to += d->ring.plane_length) {
        plane_span span = {.origin = d->first_pixel * x->stride - x->pad_before +
                                     2 * plane * x->dilation};
        int64_t room = x->input - x->dilation - span.origin;
        span.end = int_min(int_ceil_div(int_max(room, 0), x->stride), length);
        span.first = int_min(int_ceil_div(int_max(-span.origin, 0), x->stride), span.end);
        VEC_FOR_TYPE(d->image.type, stage_plane(type, d, row, span, length, to));
    }
}

/* What one output row reads: for each pair of taps inside the image, a place in the ring. */
typedef struct {
    int64_t count, first; /* the first is an index into the filter's pairs */
    int64_t places[INT_SAFE_DEPTH]; /* in bytes */
} tap_list;

/* Gives where the next tile's sums go. */
ALWAYS_INLINE vec_i32 *tile(const tap_list *taps, const char *ring, const vec_i16 *w, vec_i32 start,
                            int pixels, vec_i32 *out) {
    vec_i32 sums[TILE_PIXELS];
    VEC_FOR(i, pixels) sums[i] = start;
    for (int64_t t = 0; t < taps->count; t++) {
        const vec_i16 *x = (const vec_i16 *)(ring + taps->places[t]);
        VEC_FOR(i, pixels) sums[i] = vec_dot_pairs(sums[i], x[i], w[2 * t]);
    }
    VEC_FOR(i, pixels) out[2 * i] = sums[i];
    return out + 2 * pixels;
}

static __attribute__((noinline)) void sum_row(const int_depthwise_block *d, const tap_list *taps,
                                              const vec_i16 *ring, const vec_i16 *weights,
                                              int64_t row) {
    const int64_t pairs = d->y.window * ((d->x.window + 1) / 2), pixels = d->pixels;
    const int64_t vector_step = d->ring.planes * d->ring.plane_length;
    int_results to = d->results;
    int_panel_sums s;
    s.rows = pixels, s.carried = NULL;
    to.row += row * d->x.output + d->first_pixel;
    weights += 2 * taps->first;
    for (int64_t left = d->columns; left > 0; left -= INT_PANEL) {
        s.columns = int_min(left, INT_PANEL);
        for (int j = 0; j * VEC_LANES < s.columns; j++, ring += vector_step) {
            const vec_i32 start = vec_load_ints(to.finish->start + to.column + j * VEC_LANES);
            const vec_i16 *x = ring, *end = ring + pixels;
            vec_i32 *out = (vec_i32 *)s.sums + j;
            for (; end - x > INT_PIXEL_GRAIN; x += TILE_PIXELS)
                out = tile(taps, (const char *)x, weights + j, start, TILE_PIXELS, out);
            if (x < end) tile(taps, (const char *)x, weights + j, start, INT_PIXEL_GRAIN, out);
        }
        VEC_NAME(int_finish)(&s, &to);
        to.column += INT_PANEL, weights += 2 * pairs;
    }
}

void VEC_NAME(int_depthwise)(const int_depthwise_block *d) {
    const int_ring *r = &d->ring;
    const int64_t across = (d->x.window + 1) / 2, panels = int_ceil_div(d->columns, INT_PANEL);
    const int64_t row_size = 2 * panels * r->planes * r->plane_length;
    vec_i16 *ring = d->room, *weights = ring + r->rows * row_size;
    widen_pairs(d->filter.panels, d->filter.zero_point, panels * d->y.window * across, weights);

    int64_t in_row[INT_SAFE_DEPTH];
    for (int64_t k = 0; k < across; k++) {
        int64_t plane = k % r->planes;
        in_row[k] = plane * r->plane_length + 2 * (k - plane) * d->x.dilation / d->x.stride;
    }
    tap_list taps;
    int64_t staged = 0; /* rows before this are in the ring, or not needed */
    for (int64_t row = d->first_row; row < d->end_row; row++) {
        const tap_range down = taps_inside(&d->y, row);
        const int64_t end =
            int_min(down.origin + (d->y.window - 1) * d->y.dilation + 1, d->y.input);
        for (staged = int_max(staged, down.origin); staged < end; staged++)
            stage_row(d, staged, ring + staged % r->rows * row_size);
        taps.count = 0, taps.first = int_min(down.first, d->y.window) * across;
        for (int64_t i = down.first; i < down.end; i++) {
            int64_t slot = (down.origin + i * d->y.dilation) % r->rows * row_size;
            for (int64_t k = 0; k < across; k++)
                taps.places[taps.count++] = (slot + in_row[k]) * VEC_BYTES;
        }
        sum_row(d, &taps, ring, weights, row);
    }
}
