/* A window that slides over an image: the attributes of every convolution and pool, and the
 * geometry that they come to for one input shape. */
#pragma once

#include "ops/nn/format.h"

enum { PADDING_VALID, PADDING_SAME, PADDING_EXPLICIT };
enum { WINDOW_MAX_RANK = 3 };

/* Lists have an item for each axis of the input, in its format, and explicit_paddings has two.
 * No dilations means ones. Only pools have a ksize. */
typedef struct {
    attr_ints strides, dilations, ksize, explicit_paddings;
    int padding, data_format;
} window_attrs;

/* Rows for a struct that is, or begins with, a window_attrs. */
#define WINDOW_ATTRS(paddings) \
    OP_ATTR(window_attrs, strides), OP_ENUM(window_attrs, padding, paddings)
#define WINDOW_PLAIN WINDOW_ATTRS("VALID SAME")
#define WINDOW_EXPLICIT \
    WINDOW_ATTRS("VALID SAME EXPLICIT"), OP_ATTR(window_attrs, explicit_paddings, 0)
#define WINDOW_FORMAT_2D OP_ENUM(window_attrs, data_format, "NHWC NCHW", FORMAT_NHWC)
#define WINDOW_FORMAT_3D OP_ENUM(window_attrs, data_format, "NDHWC NCDHW", FORMAT_NHWC)

/* For a list that an op knows by another name. */
#define WINDOW_LIST(tf_name, field) \
    { .name = tf_name, .kind = ATTR_INTS, .offset = offsetof(window_attrs, field) }

/* Output position o reads input positions o * stride - pad_before + k * dilation, for k below
 * `window`. Sizes are coded as dimensions; pad_before means nothing unless they are known. */
typedef struct {
    int64_t input, output, window, stride, dilation, pad_before;
} window_axis;

typedef struct {
    int format;
    int rank; /* of the window. Axes run from the outermost; those past the rank have size one */
    int64_t batch, channels; /* of the input */
    window_axis axes[WINDOW_MAX_RANK];
} window_geometry;

/* Checks the attributes against an input of known rank. `window` has a size for each spatial axis,
 * as a filter's dimensions do; NULL takes them from ksize. It refuses a window or a stride across
 * the batch or the channels, though MaxPool itself can pool across channels. */
tufa_status *window_resolve(const window_attrs *attrs, const tensor_shape *input,
                            const int64_t *window, window_geometry *out);

/* In the input's format. */
tensor_shape window_output_shape(const window_geometry *g, int64_t channels);

/* A place in the window that falls inside the input. Both indices are flat and leave out the
 * channels; `pixel` counts through the batch. */
typedef struct {
    int64_t pixel, place;
} window_tap;

/* Visits the output pixels of a static geometry in order: `while (window_next(&w))`. */
typedef struct {
    const window_geometry *geometry;
    int64_t pixel, pixel_count; /* of the output */
    window_tap *taps;
    int64_t tap_count;
} window_walk;

tufa_status *window_walk_start(const window_geometry *g, mem_arena *arena, window_walk *out);
bool window_next(window_walk *w);

#define WINDOW_EACH_TAP(tap, w) \
    for (const window_tap *tap = (w)->taps; tap < (w)->taps + (w)->tap_count; tap++)

/* Where TensorFlow starts its search for a maximum, and so the maximum of minus infinities. */
double window_lowest(tufa_dtype dtype);
