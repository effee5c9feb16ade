/* Where a tensor keeps its channels. Kernels compute on doubles with the channels last, whatever
 * the dtype and format of their operands. */
#pragma once

#include "ops/call.h"

/* Values of `data_format`. Each op lists its own spellings, channels-last ones at even places. */
enum { FORMAT_NHWC, FORMAT_NCHW };

static inline bool format_channels_first(int format) { return format % 2 == FORMAT_NCHW; }

static inline int format_channel_axis(int format, int rank) {
    return format_channels_first(format) ? 1 : rank - 1;
}

static inline int format_spatial_axis(int format, int index) {
    return index + (format_channels_first(format) ? 2 : 1);
}

static inline int64_t format_channels(int format, const tensor_shape *shape) {
    return shape->dims[format_channel_axis(format, shape->rank)];
}

/* Widens a tensor into the arena; and narrows such values into a tensor. */
tufa_status *format_load(const tensor *t, int format, mem_arena *arena, double **out);
tufa_status *format_store(const tensor *t, int format, mem_arena *arena, const double *values);
