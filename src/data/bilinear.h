/* The arithmetic of a bilinear resize, in float32 and step for step as TensorFlow does it. */
#pragma once

#include <math.h>

#include "base/macros.h"

/* Where the centre of an output pixel lies, given the input pixels for each output pixel. */
static inline float bilinear_centre(int64_t position, float scale) {
    return ((float)position + 0.5f) * scale - 0.5f;
}

/* The two neighbours of a coordinate, and the share of the upper one. */
typedef struct {
    int64_t lower, upper;
    float share;
} bilinear_pair;

static inline bilinear_pair bilinear_neighbours(float source, int64_t size) {
    float lower = floorf(source);
    return (bilinear_pair){int_clamp((int64_t)lower, 0, size - 1),
                           int_clamp((int64_t)ceilf(source), 0, size - 1), source - lower};
}

static inline float bilinear_lerp(float a, float b, float share) { return a + (b - a) * share; }
