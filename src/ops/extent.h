/* The memory cap does not bound the axes of an empty tensor, yet a kernel may loop over them. */
#pragma once

#include "ops/call.h"

/* For an empty operand of an op whose kernel is to run. */
static inline tufa_status *extent_check(const ir_op *op, const tensor_shape *shape) {
    if (op->def->traits & (OP_SHAPE_ONLY | OP_VIEW) || op->region_count) return NULL;
    int64_t extent = 1;
    for (int i = 0; i < shape->rank; i++) extent = dim_mul(extent, int_max(shape->dims[i], 1));
    REQUIRE(extent <= LIMIT_EMPTY_EXTENT,
            "the other axes of the empty shape %s are over the limit of %d elements",
            SHAPE_TEXT(shape), LIMIT_EMPTY_EXTENT);
    return NULL;
}
