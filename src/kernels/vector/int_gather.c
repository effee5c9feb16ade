/* Copies the windows that one block of a product reads. Runs are written in order and in whole
 * vectors, so each overwrites what the one before spilled. */
#include "kernels/vector/int_entries.h"
#include "kernels/vector/taps.h"

/* Both are constants wherever it is used. */
typedef struct {
    int_type type;
    bool for_quads;
} form;

ALWAYS_INLINE int64_t size_in(form f) { return f.for_quads ? 1 : 2; }
ALWAYS_INLINE int64_t lanes_in(form f) { return VEC_BYTES / size_in(f); }

/* `checked` may be false if the array goes on for a vector past the run. */
ALWAYS_INLINE char *put_run(form f, const int_array *a, int64_t at, int64_t count, char *to,
                            bool checked) {
    const char *data = a->data;
    const int16_t zero_point = (int16_t)a->zero_point;
    int64_t i = 0;
    do {
        vec_u8 copy;
        const void *from = checked ? vec_readable(f.type, a, at + i, &copy)
                                   : data + (at + i) * int_type_size(f.type);
        vec_store_ints(to + i * size_in(f),
                       f.for_quads
                           ? (vec_i32)((vec_u8)vec_load_ints(from) + (uint8_t)quad_offset(f.type))
                           : (vec_i32)(vec_load_shorts(f.type, from) - zero_point));
    } while ((i += lanes_in(f)) < count);
    return to + count * size_in(f);
}

ALWAYS_INLINE char *put_zeros(form f, const int_windows *w, int64_t count, char *to) {
    vec_u8 zeros = {0};
    if (f.for_quads) zeros += (uint8_t)quad_zero_point(&w->images);
    for (int64_t i = 0; i < count * size_in(f); i += VEC_BYTES)
        vec_store_ints(to + i, (vec_i32)zeros);
    return to + count * size_in(f);
}

/* Any window. `line` is where the row of its first tap starts, though that may be outside. */
ALWAYS_INLINE char *put_window(form f, const int_windows *w, int64_t line, tap_range down,
                               int64_t x, char *to) {
    const tap_range across = taps_inside(&w->x, x);
    const int64_t taps = across.end - across.first, length = w->x.window * w->depth;
    if (taps <= 0 || down.end <= down.first) return put_zeros(f, w, w->y.window * length, to);
    const bool joined = w->depth == w->channels && w->x.dilation == 1;
    to = put_zeros(f, w, down.first * length + across.first * w->depth, to);
    for (int64_t i = down.first; i < down.end; i++) {
        if (i > down.first) to = put_zeros(f, w, length - taps * w->depth, to);
        int64_t at = line + (i * w->y.dilation * w->x.input + across.origin) * w->channels;
        for (int64_t k = across.first; k < across.end; k += joined ? taps : 1)
            to = put_run(f, &w->images, at + k * w->x.dilation * w->channels,
                         joined ? taps * w->depth : w->depth, to, true);
    }
    return put_zeros(f, w,
                     (w->y.window - down.end) * length + (w->x.window - across.end) * w->depth, to);
}

/* Pixels `x` to `end` of one output row. Most windows are inside the image, with a run for each of
 * their rows, and far enough from the array's end to need no checks. */
ALWAYS_INLINE char *put_line(form f, const int_windows *w, int64_t row, int64_t x, int64_t end,
                             char *to) {
    const tap_range down = taps_inside(&w->y, row % w->y.output);
    const int64_t pitch = w->x.input * w->channels, run = w->x.window * w->depth;
    const int64_t line = (row / w->y.output * w->y.input + down.origin) * pitch + w->first_channel;
    const int64_t height = w->y.window, row_step = w->y.dilation * pitch;
    const int64_t step = w->x.stride * w->channels;
    const bool plain =
        w->depth == w->channels && w->x.dilation == 1 && down.first == 0 && down.end == height;
    const int64_t last = line +
                         int_min(pitch, w->images.count - lanes_in(f) - line -
                                            (plain ? (height - 1) * row_step : 0)) -
                         run;
    const int_array images = w->images;
    for (int64_t at = line + x * step - w->x.pad_before * w->channels; x < end; x++, at += step) {
        if (!plain || at < line || at > last) to = put_window(f, w, line, down, x, to);
        else
            for (int64_t i = 0; i < height; i++)
                to = put_run(f, &images, at + i * row_step, run, to, false);
    }
    return to;
}

static bool is_identity(const kernel_axis *a) {
    return a->window == 1 && a->stride == 1 && a->input == a->output;
}

ALWAYS_INLINE void gather(form f, const int_windows *w) {
    if (w->depth == w->channels && is_identity(&w->y) && is_identity(&w->x)) {
        const int_array images = w->images;
        const int64_t at = w->first_pixel * w->depth, count = w->pixels * w->depth;
        const int64_t whole = (count - 1) / lanes_in(f) * lanes_in(f);
        if (whole) put_run(f, &images, at, whole, w->rows, false);
        put_run(f, &images, at + whole, count - whole, (char *)w->rows + whole * size_in(f), true);
        return;
    }
    char *to = w->rows;
    int64_t row = w->first_pixel / w->x.output, x = w->first_pixel % w->x.output;
    for (int64_t left = w->pixels; left > 0; left -= w->x.output - x, row++, x = 0)
        to = put_line(f, w, row, x, int_min(x + left, w->x.output), to);
}

void VEC_NAME(int_gather)(const int_windows *w) {
    if (w->for_quads) VEC_FOR_BYTE_TYPE(w->images.type, gather((form){type, true}, w));
    else VEC_FOR_TYPE(w->images.type, gather((form){type, false}, w));
}
