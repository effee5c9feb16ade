/* Depthwise convolutions of any window, two or four taps to a multiplication. See int_ring. */
#include "kernels/vector/int_entries.h"
#include "kernels/vector/taps.h"

enum { TILE_PIXELS = 2 * INT_PIXEL_GRAIN, PAIR = 2, QUAD = 4 };

/* Both are constants wherever it is used. A quad of a narrow window needs only three taps. */
typedef struct {
    int_type type;
    int taps;
} form;

/* f.taps, put so that an analyzer which does not see the callers knows it is at least two. */
ALWAYS_INLINE int tap_count(form f) { return f.taps > PAIR ? f.taps : PAIR; }

ALWAYS_INLINE vec_i32 load_group(form f, const void *const *from, int16_t zero_point) {
    if (f.taps > PAIR)
        return (vec_i32)((vec_u8)vec_bytes_to_quads(from, f.taps) + (uint8_t)quad_offset(f.type));
    return (vec_i32)((f.type == INT_I16
                          ? vec_pair_up(vec_shorts_to_ints(from[0]), vec_shorts_to_ints(from[1]))
                          : vec_bytes_to_pairs(f.type, from[0], from[1])) -
                     zero_point);
}

/* One entry of a plane, for every vector of channels, where a pixel may be outside the image. */
ALWAYS_INLINE void stage_edge(form f, const int_depthwise_block *d, int64_t line, int64_t x,
                              vec_i32 *to, int64_t to_step) {
    const int_array image = d->image;
    const int64_t columns = d->columns;
    const int bits = f.taps > PAIR ? 8 : 16;
    int64_t at[QUAD];
    uint32_t inside = 0;
    VEC_FOR(t, tap_count(f)) {
        const int64_t pixel = x + t * d->x.dilation;
        const bool is_inside = pixel >= 0 && pixel < d->x.input;
        at[t] = line + (is_inside ? pixel : 0) * d->channels;
        if (is_inside) inside |= ((1U << bits) - 1) << (t * bits);
    }
    vec_u8 zeros = {0};
    if (f.taps > PAIR) zeros += (uint8_t)quad_zero_point(&image);
    for (int64_t c = 0; c < columns; c += VEC_LANES, to += to_step) {
        vec_u8 copies[QUAD];
        const void *from[QUAD];
        VEC_FOR(t, tap_count(f)) from[t] = vec_readable(f.type, &image, at[t] + c, &copies[t]);
        *to = vec_select_ints(vec_splat_int((int32_t)inside),
                              load_group(f, from, (int16_t)image.zero_point), (vec_i32)zeros);
    }
}

/* Every tap of entries `first` to `end` is a pixel of the image. */
typedef struct {
    int64_t origin, first, end;
} plane_span;

ALWAYS_INLINE void stage_plane(form f, const int_depthwise_block *d, int64_t row, plane_span span,
                               vec_i32 *to) {
    const int64_t size = int_type_size(f.type), to_step = d->ring.planes * d->ring.plane_length;
    const int64_t line = row * d->x.input * d->channels + d->results.column;
    const int64_t step = d->x.stride * d->channels * size, gap = d->x.dilation * d->channels * size;
    const int64_t length = d->pixels + d->ring.overhang;
    const int16_t zero_point = (int16_t)d->image.zero_point;
    /* A last vector that is not full reads into the pixels after, which the array may lack. */
    const int64_t reach = (d->x.input - 1) * d->channels + int_round_up(d->columns, VEC_LANES);
    if (line + reach > d->image.count) span.end = span.first;

    for (int64_t i = 0; i < length; i++) {
        if (i == span.first && (i = span.end) == length) break;
        stage_edge(f, d, line, span.origin + i * d->x.stride, to + i, to_step);
    }
    if (span.first == span.end) return;
    const char *start = (const char *)d->image.data +
                        (line + (span.origin + span.first * d->x.stride) * d->channels) * size;
    for (int64_t c = 0, columns = d->columns; c < columns; c += VEC_LANES, to += to_step) {
        const char *first = start + c * size;
#pragma GCC unroll 2
        for (int64_t i = span.first; i < span.end; i++, first += step) {
            const void *from[QUAD];
            VEC_FOR(t, tap_count(f)) from[t] = first + t * gap;
            to[i] = load_group(f, from, zero_point);
        }
    }
}

ALWAYS_INLINE void stage_planes(form f, const int_depthwise_block *d, int64_t row, vec_i32 *to) {
    const kernel_axis *x = &d->x;
    for (int64_t plane = 0; plane < d->ring.planes; plane++, to += d->ring.plane_length) {
        plane_span span = {.origin = d->first_pixel * x->stride - x->pad_before +
                                     d->ring.group * plane * x->dilation};
        const int64_t room = x->input - (f.taps - 1) * x->dilation - span.origin;
        span.end = int_min(int_ceil_div(int_max(room, 0), x->stride), d->pixels + d->ring.overhang);
        span.first = int_min(int_ceil_div(int_max(-span.origin, 0), x->stride), span.end);
        stage_plane(f, d, row, span, to);
    }
}

static __attribute__((noinline)) void stage_row(const int_depthwise_block *d, int64_t row,
                                                vec_i32 *to) {
    if (!d->filter.in_quads)
        VEC_FOR_TYPE(d->image.type, stage_planes((form){type, PAIR}, d, row, to));
    else if (d->x.window < QUAD)
        VEC_FOR_BYTE_TYPE(d->image.type, stage_planes((form){type, QUAD - 1}, d, row, to));
    else VEC_FOR_BYTE_TYPE(d->image.type, stage_planes((form){type, QUAD}, d, row, to));
}

/* What one output row reads, for each group of taps in a row of the image. */
typedef struct {
    tap_range down;
    int64_t count;
    struct {
        int64_t ring, filter; /* offsets in bytes */
    } places[INT_SAFE_DEPTH];
} tap_list;

/* Gives where the next tile's sums go. */
ALWAYS_INLINE vec_i32 *tile(bool in_quads, const tap_list *taps, const vec_i32 *ring,
                            const char *filter, vec_i32 start, int pixels, vec_i32 *out) {
    vec_i32 sums[TILE_PIXELS];
    VEC_FOR(i, pixels) sums[i] = start;
    for (int64_t t = 0; t < taps->count; t++) {
        const vec_i32 *x = (const vec_i32 *)((const char *)ring + taps->places[t].ring);
        const vec_i32 w = vec_load_ints(filter + taps->places[t].filter);
        VEC_FOR(i, pixels)
            sums[i] = in_quads ? vec_dot_quads(sums[i], x[i], w)
                               : vec_dot_pairs(sums[i], (vec_i16)x[i], (vec_i16)w);
    }
    VEC_FOR(i, pixels) out[2 * i] = sums[i];
    return out + 2 * pixels;
}

/* The bytes that a panel has for a row of the window, once pairs are widened. */
ALWAYS_INLINE int64_t filter_row_size(const int_depthwise_block *d) {
    return (d->ring.groups + d->filter.in_quads) * 2 * VEC_BYTES;
}

ALWAYS_INLINE void sum_panels(bool in_quads, const int_depthwise_block *d, const tap_list *taps,
                              const vec_i32 *ring, const char *filter, int64_t row) {
    const int64_t row_size = filter_row_size(d), pixels = d->pixels;
    const int64_t vector_step = d->ring.planes * d->ring.plane_length;
    int_results to = d->results;
    int_panel_sums s;
    s.rows = pixels, s.carried = NULL;
    to.row += row * d->x.output + d->first_pixel;
    for (int64_t left = d->columns; left > 0; left -= INT_PANEL) {
        s.columns = int_min(left, INT_PANEL);
        for (int j = 0; j * VEC_LANES < s.columns; j++, ring += vector_step) {
            const char *w = filter + j * VEC_BYTES;
            vec_i32 start = vec_load_ints(to.finish->start + to.column + j * VEC_LANES);
            if (in_quads) {
                vec_i32 column_sums = {0};
                for (int64_t i = taps->down.first; i < taps->down.end; i++)
                    column_sums = vec_add_ints(column_sums, vec_load_ints(w + i * row_size));
                start = quad_start(start, &d->image, column_sums);
            }
            const vec_i32 *x = ring, *end = ring + pixels;
            vec_i32 *out = (vec_i32 *)s.sums + j;
            for (; end - x > INT_PIXEL_GRAIN; x += TILE_PIXELS)
                out = tile(in_quads, taps, x, w, start, TILE_PIXELS, out);
            if (x < end) tile(in_quads, taps, x, w, start, INT_PIXEL_GRAIN, out);
        }
        VEC_NAME(int_finish)(&s, &to);
        to.column += INT_PANEL, filter += d->y.window * row_size;
    }
}

static __attribute__((noinline)) void sum_row(const int_depthwise_block *d, const tap_list *taps,
                                              const vec_i32 *ring, const char *filter,
                                              int64_t row) {
    if (d->filter.in_quads) sum_panels(true, d, taps, ring, filter, row);
    else sum_panels(false, d, taps, ring, filter, row);
}

void VEC_NAME(int_depthwise)(const int_depthwise_block *d) {
    const int_ring *r = &d->ring;
    const int64_t panels = int_ceil_div(d->columns, INT_PANEL);
    const int64_t row_size = 2 * panels * r->planes * r->plane_length;
    vec_i32 *ring = d->room;
    const void *filter = d->filter.panels;
    if (!d->filter.in_quads) {
        vec_i16 *widened = (vec_i16 *)(ring + r->rows * row_size);
        widen_pairs(filter, d->filter.zero_point, panels * d->y.window * r->groups, widened);
        filter = widened;
    }

    int64_t in_row[INT_SAFE_DEPTH];
    for (int64_t k = 0; k < r->groups; k++) {
        int64_t plane = k % r->planes;
        in_row[k] = plane * r->plane_length + r->group * (k - plane) * d->x.dilation / d->x.stride;
    }
    tap_list taps;
    int64_t staged = 0; /* rows before this are in the ring, or not needed */
    for (int64_t row = d->first_row; row < d->end_row; row++) {
        const tap_range down = taps.down = taps_inside(&d->y, row);
        const int64_t end =
            int_min(down.origin + (d->y.window - 1) * d->y.dilation + 1, d->y.input);
        for (staged = int_max(staged, down.origin); staged < end; staged++)
            stage_row(d, staged, ring + staged % r->rows * row_size);
        taps.count = 0;
        for (int64_t i = down.first; i < down.end; i++) {
            int64_t slot = (down.origin + i * d->y.dilation) % r->rows * row_size;
            for (int64_t k = 0; k < r->groups; k++, taps.count++) {
                taps.places[taps.count].ring = (slot + in_row[k]) * VEC_BYTES;
                taps.places[taps.count].filter =
                    i * filter_row_size(d) + (k + d->filter.in_quads) * 2 * VEC_BYTES;
            }
        }
        sum_row(d, &taps, ring, filter, row);
    }
}
