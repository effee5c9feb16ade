/* A strided part of a tensor. Slicing, padding, tiling and reversing all copy between boxes. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
    char *data; /* the first element */
    int64_t element_size;
    tensor_shape shape;
    int64_t strides[LIMIT_RANK]; /* in elements */
} tensor_box;

/* All of a tensor: in its own shape, or in another with as many elements. */
tensor_box box_of(const tensor *t);
tensor_box box_reshaped(const tensor *t, tensor_shape shape);

/* A tensor repeated to fill a shape, by numpy's rule. */
tufa_status *box_broadcast(const tensor *t, const tensor_shape *shape, tensor_box *out);

/* Keeps `length` positions of an axis, `step` apart, starting at `begin`. They must exist. */
tensor_box box_stepped(tensor_box box, int axis, int64_t begin, int64_t length, int64_t step);

static inline tensor_box box_range(tensor_box box, int axis, int64_t begin, int64_t length) {
    return box_stepped(box, axis, begin, length, 1);
}

/* The boxes have one shape and do not overlap. */
void box_copy(tensor_box to, tensor_box from);

/* Sets every element to the one at `element`, or to zero if that is NULL. */
void box_fill(tensor_box to, const void *element);
