#pragma once

#include "kernels/kernels.h"

/* The places k of a window that fall inside the input, at origin + k * dilation. */
typedef struct {
    int64_t origin, first, end;
} tap_range;

static inline tap_range taps_inside(const kernel_axis *axis, int64_t output) {
    int64_t origin = output * axis->stride - axis->pad_before;
    int64_t first = int_max(-origin, 0), end = int_max(axis->input - origin, 0);
    if (axis->dilation > 1) {
        first = int_ceil_div(first, axis->dilation);
        end = int_ceil_div(end, axis->dilation);
    }
    return (tap_range){origin, first, int_min(end, axis->window)};
}

#define EACH_ROW(row, rows) for (int64_t row = (rows)->first_row; row < (rows)->end_row; row++)

/* How many channels to take down all the rows at a time, so that the lines that windows share stay
 * in L1. */
static inline int64_t taps_channel_group(const window_rows *d, int64_t grain) {
    enum { FLOATS = 4608 };
    return int_round_up(
        int_ceil_div(FLOATS, d->y.window * (d->end_pixel - d->first_pixel) * d->x.stride), grain);
}
