#pragma once

#include "ops/lite/quant.h"

/* The result has the scale and zero point of the input. */
typedef struct {
    bool align_corners, half_pixel_centers;
} lite_resize_attrs;
