/* Depthwise convolution with a window three wide and at most three high. The whole filter of one
 * vector of channels stays in registers and slides along the row, so each input is loaded once. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/taps.h"

enum { SIDE = 3 };

/* Some channels of one output row. */
typedef struct {
    const float *lines[SIDE], *filter; /* for the window's rows that are inside the image */
    float *out;
    int64_t first, end;
} row_part;

typedef struct {
    vec_f32 weights[SIDE][SIDE];
    held_finish finish;
    const float *lines[SIDE];
    float *out;
    int64_t at, step, out_step; /* `at` is the next column in each line, up to `line_size` */
    uint64_t line_size;
    const float *ahead[2]; /* the lines that the next row adds */
    int64_t out_line_size;
    bool prefetches;
} slider;

/* The next column is at place 0, 1 and 2 of the windows that have these sums, which may be NULL. */
ALWAYS_INLINE void take_column(slider *s, int rows, vec_f32 *left, vec_f32 *middle,
                               vec_f32 *right) {
    if (left) *left = vec_splat(0);
    if ((uint64_t)s->at < s->line_size)
        VEC_FOR(y, rows) {
            const vec_f32 x = vec_load(s->lines[y] + s->at);
            if (right) vec_accumulate(right, x, s->weights[y][2]);
            if (middle) vec_accumulate(middle, x, s->weights[y][1]);
            if (left) vec_accumulate(left, x, s->weights[y][0]);
        }
    s->at += s->step;
    VEC_OPAQUE(s->at);
}

/* Completes the oldest window, and starts a new one. False if that was the last. */
ALWAYS_INLINE bool next_pixel(slider *s, int rows, int stride, int64_t end, vec_f32 *oldest,
                              vec_f32 *next, vec_f32 *fresh) {
    if (s->prefetches) {
        VEC_FOR(y, stride)
            VEC_FOR(x, stride) __builtin_prefetch(s->ahead[y] + s->at + x * s->step, 0, 2);
        __builtin_prefetch(s->out + s->out_line_size, 1);
    }
    if (stride == 2) take_column(s, rows, NULL, oldest, NULL);
    take_column(s, rows, fresh, next, oldest);
    vec_store(s->out, finish_held(&s->finish, *oldest));
    s->out += s->out_step;
    VEC_OPAQUE(s->out);
    return s->at < end;
}

/* The sums take turns, so that none is moved. */
ALWAYS_INLINE void slide(slider *s, int rows, int stride, int64_t end) {
    vec_f32 a, b, c;
    take_column(s, rows, &a, NULL, NULL);
    if (stride == 2) {
        while (next_pixel(s, rows, 2, end, &a, NULL, &b) &&
               next_pixel(s, rows, 2, end, &b, NULL, &a)) {
        }
        return;
    }
    take_column(s, rows, &b, &a, NULL);
    while (next_pixel(s, rows, 1, end, &a, &b, &c) && next_pixel(s, rows, 1, end, &b, &c, &a) &&
           next_pixel(s, rows, 1, end, &c, &a, &b)) {
    }
}

ALWAYS_INLINE void slide_channels(const window_rows *d, const row_part *part, int rows,
                                  int stride) {
    const int64_t start = (d->first_pixel * stride - d->x.pad_before) * d->image_step;
    const int64_t end =
        start + ((d->end_pixel - d->first_pixel - 1) * stride + SIDE) * d->image_step;
    slider s;
    s.step = d->image_step;
    s.out_step = d->out_step;
    s.out_line_size = d->x.output * d->out_step;
    s.line_size = (uint64_t)(d->x.input * s.step);
    for (int64_t next = part->first; next < part->end; next += VEC_LANES) {
        const int64_t c =
            int_min(next, d->channels - VEC_LANES); /* the last vector overlaps the one before */
        const float *weight = part->filter + c;
        VEC_FOR(y, rows) {
            s.lines[y] = part->lines[y] + c;
            VEC_FOR(x, SIDE) {
                s.weights[y][x] = vec_load(weight);
                weight += d->filter_step;
                VEC_OPAQUE(weight);
            }
        }
        VEC_FOR(y, stride)
            s.ahead[y] = part->lines[rows ? rows - 1 : 0] + c + (y + 1) * (int64_t)s.line_size;
        s.prefetches = d->is_far && next % GEMM_LINE == 0;
        s.finish = finish_hold(&d->finish, c);
        s.at = start;
        s.out = part->out + c;
        slide(&s, rows, stride, end);
    }
}

typedef void slide_function(const window_rows *d, const row_part *part);
#define SLIDE(rows, stride)                                                                       \
    VEC_CROWDED static void slide_##rows##_##stride(const window_rows *d, const row_part *part) { \
        slide_channels(d, part, rows, stride);                                                    \
    }

/* clang-format off */
SLIDE(0, 1) SLIDE(1, 1) SLIDE(2, 1) SLIDE(3, 1) SLIDE(1, 2) SLIDE(2, 2) SLIDE(3, 2)

static slide_function *const by_stride_and_rows[][SIDE + 1] = {
    {slide_0_1, slide_1_1, slide_2_1, slide_3_1},
    {slide_0_1, slide_1_2, slide_2_2, slide_3_2},
};
/* clang-format on */

bool VEC_NAME(kernel_depthwise_narrow)(const window_rows *d) {
    if (d->x.window != SIDE || d->y.window > SIDE || d->x.stride > 2 || d->x.dilation > 1 ||
        d->channels < VEC_LANES || d->finish.residual)
        return false;
    const int64_t group = taps_channel_group(d, GEMM_LINE);
    for (int64_t first = 0; first < d->channels; first += group)
        EACH_ROW(row, d) {
            const tap_range taps = taps_inside(&d->y, row);
            const int64_t rows = int_max(taps.end - taps.first, 0);
            row_part part = {.lines = {d->image},
                             .filter = d->filter + (rows ? taps.first : 0) * SIDE * d->filter_step,
                             .out = d->out + (row * d->x.output + d->first_pixel) * d->out_step,
                             .first = first,
                             .end = int_min(first + group, d->channels)};
            for (int64_t y = 0; y < rows; y++)
                part.lines[y] = d->image + (taps.origin + (taps.first + y) * d->y.dilation) *
                                               d->x.input * d->image_step;
            by_stride_and_rows[d->x.stride - 1][rows](d, &part);
        }
    return true;
}
