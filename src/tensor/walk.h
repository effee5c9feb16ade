/* Visiting the elements of strided views of tensors, one row at a time.
 *
 *     tensor_walk w = walk_over(&out->shape);
 *     walk_add_broadcast(&w, &x->shape);
 *     WALK_EACH(&w) for (i = 0; i < w.length; i++) out[w.first + i] = x[w.at[0] + i * w.step[0]];
 *
 * Dimensions that every view steps through evenly are merged, so rows are as long as can be. */
#pragma once

#include "tensor/tensor.h"

enum { WALK_MAX_VIEWS = 8 };

typedef struct {
    tensor_shape shape;
    int views;
    int64_t strides[WALK_MAX_VIEWS][LIMIT_RANK];

    /* The current row: its position in row-major order, and where and how each view reads it. */
    int64_t first, length;
    int64_t at[WALK_MAX_VIEWS], step[WALK_MAX_VIEWS];
    int64_t index[LIMIT_RANK];
} tensor_walk;

static inline tensor_walk walk_over(const tensor_shape *shape) {
    return (tensor_walk){.shape = *shape};
}

/* Adds a view, with strides in elements, or a tensor that broadcasts to the walked shape. */
void walk_add(tensor_walk *w, const int64_t *strides);
void walk_add_broadcast(tensor_walk *w, const tensor_shape *shape);

/* Merges dimensions in place, leaving at least one. walk_start does this too. */
void walk_simplify(tensor_walk *w);

/* Each gives false when there is no further row. */
bool walk_start(tensor_walk *w);
bool walk_next(tensor_walk *w);

#define WALK_EACH(w) for (bool more_ = walk_start(w); more_; more_ = walk_next(w))

/* Copies a box of `shape` between two strided views. Strides count elements and may be zero or
 * negative; NULL means row-major. This one loop is every transpose, slice, tile, pad and concat. */
void walk_copy(const tensor_shape *shape, size_t element_size, void *to, const int64_t *to_strides,
               const void *from, const int64_t *from_strides);
