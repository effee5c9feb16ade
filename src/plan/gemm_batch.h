/* A batch of matrix products, on floats or integers. */
#pragma once

#include "tensor/shape.h"

/* The products are the points of a box. Each reads its own place in the left operand and its own
 * packed matrix, and writes the next rows, or the next columns, of the output. */
typedef struct {
    tensor_shape shape;
    int64_t a_strides[LIMIT_RANK], matrix_strides[LIMIT_RANK];
    bool side_by_side;
} gemm_batch;

typedef struct {
    int64_t a, matrix; /* in the units of the strides */
    int64_t row, column; /* of the output */
} gemm_place;

/* `rows` and `columns` are those of one product. */
static inline gemm_place gemm_batch_at(const gemm_batch *batch, int64_t index, int64_t rows,
                                       int64_t columns) {
    gemm_place place = {0};
    if (batch->side_by_side) place.column = index * columns;
    else place.row = index * rows;
    for (int axis = batch->shape.rank - 1; index; index /= batch->shape.dims[axis--]) {
        place.a += index % batch->shape.dims[axis] * batch->a_strides[axis];
        place.matrix += index % batch->shape.dims[axis] * batch->matrix_strides[axis];
    }
    return place;
}
