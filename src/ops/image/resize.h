/* Resizing images: the attributes, and where in the input each output pixel lies. */
#pragma once

#include "data/bilinear.h"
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
    return a->attrs.half_pixel_centers ? bilinear_centre(position, a->scale)
                                       : (float)position * a->scale;
}

int64_t resize_nearest(const resize_axis *a, int64_t position);

/* Writes the channels of one pixel, blended from two rows. */
static inline void resize_blend(const float *top, const float *bottom, float bottom_share,
                                bilinear_pair x, int64_t channels, float *out) {
    int64_t left = x.lower * channels, right = x.upper * channels;
    for (int64_t c = 0; c < channels; c++)
        out[c] = bilinear_lerp(bilinear_lerp(top[left + c], top[right + c], x.share),
                               bilinear_lerp(bottom[left + c], bottom[right + c], x.share),
                               bottom_share);
}

/* The checks of every resize and gradient; and the shape rule of images and a size. */
tufa_status *resize_check(const resize_attrs *attrs, const tensor_shape *images);
tufa_status *resize_shape(const op_types *t);
