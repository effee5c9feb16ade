/* The attributes of the array ops that passes and importers build or read. */
#pragma once

#include "ir/attr.h"

/* Of Shape, Size and other ops whose only choice is the dtype of their integers. */
typedef struct {
    tufa_dtype out_type;
} shape_attrs;

typedef struct {
    tensor_shape shape;
} ensure_shape_attrs;

typedef struct {
    tufa_dtype type;
} bitcast_attrs;

typedef struct {
    attr_ints squeeze_dims;
} squeeze_attrs;

typedef struct {
    int64_t axis;
} pack_attrs;

typedef struct {
    int64_t num, axis;
} unpack_attrs;

/* Of Split and SplitV. */
typedef struct {
    int64_t num_split;
} split_attrs;

typedef struct {
    int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
} strided_slice_attrs;

typedef struct {
    enum { MIRROR_REFLECT, MIRROR_SYMMETRIC } mode;
} mirror_pad_attrs;

typedef struct {
    int64_t batch_dims;
} gather_attrs;

/* Of GatherNd and of the ops that scatter by index tuples. */
typedef struct {
    str bad_indices_policy;
} index_policy_attrs;

/* Of DepthToSpace and SpaceToDepth. */
typedef struct {
    int64_t block_size;
    enum { DEPTH_LAST, DEPTH_FIRST } data_format;
} depth_block_attrs;

typedef struct {
    int64_t axis; /* -1 for the last */
} one_hot_attrs;
