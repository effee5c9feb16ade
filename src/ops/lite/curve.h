/* A function of an int16 number, as 512 straight pieces. */
#pragma once

#include <stdbool.h>

#include "ops/lite/fixed_point.h"

enum { CURVE_PIECES = 512 };

typedef struct {
    int16_t points[CURVE_PIECES + 1];
} lite_curve;

typedef struct {
    double (*function)(double x, const void *context);
    const void *context;
    double input_scale, output_scale;
    int input_zero_point;
    bool in_float; /* round every step to float, as LiteRT does for some ops */
} lite_curve_recipe;

void lite_curve_fit(const lite_curve_recipe *recipe, lite_curve *out);

/* `x` saturates to int16. */
static inline int32_t lite_curve_at(const lite_curve *curve, int64_t x) {
    int32_t position = fixed_saturate(x, 16) - INT16_MIN;
    const int16_t *piece = &curve->points[position >> 7];
    return (int16_t)(piece[0] + (((int16_t)(piece[1] - piece[0]) * (position & 127) + 64) >> 7));
}
