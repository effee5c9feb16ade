/* Widens the windows that one block of a product reads. Runs are written in order and in whole
 * vectors, so each overwrites what the one before spilled. */
#include "kernels/vector/int_entries.h"
#include "kernels/vector/taps.h"

/* `checked` may be false if the array goes on for a vector past the run. */
ALWAYS_INLINE int16_t *put_run(int_type type, const int_array *a, int64_t at, int64_t count,
                               int16_t *to, bool checked) {
    const char *data = a->data;
    const int16_t zero_point = (int16_t)a->zero_point;
    int64_t i = 0;
    do {
        vec_u8 copy;
        const void *from =
            checked ? vec_readable(type, a, at + i, &copy) : data + (at + i) * int_type_size(type);
        vec_store_shorts(to + i, vec_load_shorts(type, from) - zero_point);
    } while ((i += VEC_SHORTS) < count);
    return to + count;
}

ALWAYS_INLINE int16_t *put_zeros(int64_t count, int16_t *to) {
    vec_i16 zeros = {0};
    for (int64_t i = 0; i < count; i += VEC_SHORTS) vec_store_shorts(to + i, zeros);
    return to + count;
}

/* Any window. `line` is where the row of its first tap starts, though that may be outside. */
ALWAYS_INLINE int16_t *put_window(int_type type, const int_windows *w, int64_t line, tap_range down,
                                  int64_t x, int16_t *to) {
    const tap_range across = taps_inside(&w->x, x);
    const int64_t taps = across.end - across.first, length = w->x.window * w->depth;
    if (taps <= 0 || down.end <= down.first) return put_zeros(w->y.window * length, to);
    const bool joined = w->depth == w->channels && w->x.dilation == 1;
    to = put_zeros(down.first * length + across.first * w->depth, to);
    for (int64_t i = down.first; i < down.end; i++) {
        if (i > down.first) to = put_zeros(length - taps * w->depth, to);
        int64_t at = line + (i * w->y.dilation * w->x.input + across.origin) * w->channels;
        for (int64_t k = across.first; k < across.end; k += joined ? taps : 1)
            to = put_run(type, &w->images, at + k * w->x.dilation * w->channels,
                         joined ? taps * w->depth : w->depth, to, true);
    }
    return put_zeros((w->y.window - down.end) * length + (w->x.window - across.end) * w->depth, to);
}

/* Pixels `x` to `end` of one output row. Most windows are inside the image, with a run for each of
 * their rows, and far enough from the array's end to need no checks. */
ALWAYS_INLINE int16_t *put_line(int_type type, const int_windows *w, int64_t row, int64_t x,
                                int64_t end, int16_t *to) {
    const tap_range down = taps_inside(&w->y, row % w->y.output);
    const int64_t pitch = w->x.input * w->channels, run = w->x.window * w->depth;
    const int64_t line = (row / w->y.output * w->y.input + down.origin) * pitch + w->first_channel;
    const int64_t height = w->y.window, row_step = w->y.dilation * pitch;
    const int64_t step = w->x.stride * w->channels;
    const bool plain =
        w->depth == w->channels && w->x.dilation == 1 && down.first == 0 && down.end == height;
    const int64_t last = line +
                         int_min(pitch, w->images.count - VEC_SHORTS - line -
                                            (plain ? (height - 1) * row_step : 0)) -
                         run;
    const int_array images = w->images;
    for (int64_t at = line + x * step - w->x.pad_before * w->channels; x < end; x++, at += step) {
        if (!plain || at < line || at > last) to = put_window(type, w, line, down, x, to);
        else
            for (int64_t i = 0; i < height; i++)
                to = put_run(type, &images, at + i * row_step, run, to, false);
    }
    return to;
}

static bool is_identity(const kernel_axis *a) {
    return a->window == 1 && a->stride == 1 && a->input == a->output;
}

ALWAYS_INLINE void gather(int_type type, const int_windows *w) {
    if (w->depth == w->channels && is_identity(&w->y) && is_identity(&w->x)) {
        const int_array images = w->images;
        const int64_t at = w->first_pixel * w->depth, count = w->pixels * w->depth;
        const int64_t whole = (count - 1) / VEC_SHORTS * VEC_SHORTS;
        if (whole) put_run(type, &images, at, whole, w->rows, false);
        put_run(type, &images, at + whole, count - whole, w->rows + whole, true);
        return;
    }
    int16_t *to = w->rows;
    int64_t row = w->first_pixel / w->x.output, x = w->first_pixel % w->x.output;
    for (int64_t left = w->pixels; left > 0; left -= w->x.output - x, row++, x = 0)
        to = put_line(type, w, row, x, int_min(x + left, w->x.output), to);
}

void VEC_NAME(int_gather)(const int_windows *w) { VEC_FOR_TYPE(w->images.type, gather(type, w)); }
