/* The ranges that quantizing ops take: one for a whole tensor, or one for each channel on an axis.
 */
#pragma once

#include "ops/call.h"

enum { RANGES_WHOLE = -1 }; /* as an axis */

/* For shape rules: operand 0 has the axis; and besides, operands `min` and `min + 1` suit it. */
tufa_status *ranges_check_axis(const op_types *t, int64_t axis);
tufa_status *ranges_check(const op_types *t, int min, int64_t axis);

/* The elements of a tensor come in runs that each belong to one channel. */
typedef struct {
    int64_t count, channels, run;
} range_layout;

range_layout ranges_layout(const tensor *t, int64_t axis);

/* Visits the flat indices of a channel's elements. */
#define RANGES_EACH(i, layout, channel)                                  \
    for (int64_t run_ = (channel) * (layout).run; run_ < (layout).count; \
         run_ += (layout).channels * (layout).run)                       \
        for (int64_t i = run_; i < run_ + (layout).run; i++)

/* A NaN passes through. */
static inline double ranges_clamp(double x, double min, double max) {
    x = x > max ? max : x;
    return x < min ? min : x;
}
