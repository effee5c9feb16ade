/* Every run checks and counts the shapes of its inputs and outputs, so that is done in one pass. */
#pragma once

#include "tensor/shape.h"

/* The number of elements of a shape, which must be static and pass shape_check. */
static inline tufa_status *shape_measure(const tensor_shape *shape, int64_t *out) {
    int64_t count = shape->rank != RANK_UNKNOWN;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0 || __builtin_mul_overflow(count, shape->dims[i], &count)) count = 0;
    *out = count;
    if (count && count <= LIMIT_ELEMENTS) return NULL;
    REQUIRE(shape_is_static(shape), "shape %s is not fully known", SHAPE_TEXT(shape));
    return shape_check(shape);
}
