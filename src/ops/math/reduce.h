/* What Sum, Mean, Max, Min, Prod, All, Any and EuclideanNorm share. */
#pragma once

#include "ops/ops.h"

typedef struct {
    bool keep_dims;
} reduce_attrs;

/* Sets bit i of *mask if `axes` names axis i. Fails on an axis that is out of range or repeated. */
tufa_status *reduce_axes_mask(const tensor *axes, int rank, unsigned *mask);

typedef struct {
    int64_t outer, length, inner;
} reduce_extent;

/* A static shape, seen around its first run of neighbouring axes that the mask names. Leaves the
 * shape with those reduced to one element. */
reduce_extent reduce_first_run(tensor_shape *shape, unsigned mask);
