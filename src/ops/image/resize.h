/* Resizing images: the attributes, and where in the input each output pixel lies. */
#pragma once

#include "ops/image/pixels.h"

typedef struct {
    bool align_corners, half_pixel_centers;
} resize_attrs;

#define RESIZE_ATTRS                                                    \
    OP_ATTRS(resize_attrs, OP_ATTR(resize_attrs, align_corners, false), \
             OP_ATTR(resize_attrs, half_pixel_centers, false))

typedef struct {
    resize_attrs attrs;
    int64_t input, output;
    float scale; /* input pixels for each output pixel */
} resize_axis;

resize_axis resize_axis_of(const resize_attrs *attrs, int64_t input, int64_t output);

/* The input coordinate of an output position. It may lie a little outside the input. */
static inline float resize_source(const resize_axis *a, int64_t position) {
    float x = (float)position;
    return a->attrs.half_pixel_centers ? (x + 0.5f) * a->scale - 0.5f : x * a->scale;
}

/* The two neighbours of a coordinate, and the share of the upper one. */
typedef struct {
    int64_t lower, upper;
    float share;
} resize_pair;

resize_pair resize_neighbours(float source, int64_t size);
int64_t resize_nearest(const resize_axis *a, int64_t position);

/* Writes the channels of one pixel, blended from two rows. */
static inline void resize_blend(const float *top, const float *bottom, float bottom_share,
                                resize_pair x, int64_t channels, float *out) {
    int64_t left = x.lower * channels, right = x.upper * channels;
    for (int64_t c = 0; c < channels; c++)
        out[c] =
            pixels_lerp(pixels_lerp(top[left + c], top[right + c], x.share),
                        pixels_lerp(bottom[left + c], bottom[right + c], x.share), bottom_share);
}

/* The checks of every resize and gradient; and the shape rule of images and a size. */
tufa_status *resize_check(const resize_attrs *attrs, const tensor_shape *images);
tufa_status *resize_shape(const op_types *t);
