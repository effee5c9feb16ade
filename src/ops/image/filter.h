/* Resampling along one axis as a sparse matrix, for each way of resizing. */
#pragma once

#include "base/list.h"
#include "ops/image/resize.h"

/* In the order of FILTER_KERNELS, and then those that have an op of their own. */
typedef enum {
    FILTER_LANCZOS1,
    FILTER_LANCZOS3,
    FILTER_LANCZOS5,
    FILTER_GAUSSIAN,
    FILTER_BOX,
    FILTER_TRIANGLE,
    FILTER_KEYS_CUBIC,
    FILTER_MITCHELL_CUBIC,
    FILTER_NEAREST,
    FILTER_BILINEAR,
    FILTER_BICUBIC,
    FILTER_AREA,
} filter_kind;

#define FILTER_KERNELS "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"

typedef struct {
    int64_t input, output;
    float weight;
} filter_tap;

typedef struct {
    filter_kind kind;
    resize_axis axis;
    float shift; /* these two are for FILTER_KERNELS; the shift is in input pixels */
    bool antialias;
    mem_arena *arena;
    LIST(filter_tap) taps;
} filter;

/* Adds the taps of one output position. */
tufa_status *filter_add_position(filter *f, int64_t position);
