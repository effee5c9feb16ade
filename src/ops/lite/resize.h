#pragma once

#include "ops/lite/quant.h"

/* The result has the scale and zero point of the input. */
typedef struct {
    bool align_corners, half_pixel_centers;
} lite_resize_attrs;

/* Where a row or column of the result lies between two of the input. */
typedef struct {
    int64_t before, after;
    float weight; /* of `after` */
} lite_blend;

/* For position `i` of `to`. Only uint8 is resized in float. */
lite_blend lite_blend_at(const lite_resize_attrs *a, bool in_float, int64_t i, int64_t from,
                         int64_t to);
