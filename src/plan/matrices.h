/* A batch of matrices, read where it lies. */
#pragma once

#include "plan/planner.h"

typedef struct {
    plan_ref ref;
    tensor_shape shape; /* the batch's axes, then rows and columns */
    int64_t strides[LIMIT_RANK];
} plan_matrices;

/* An operand of a MatMul or BatchMatMul: transposed if the op says so, and broadcast to the batch
 * of its result. Operand 0 is copied unless each of its rows is a run. */
tufa_status *matrices_read(planner *p, const ir_op *product, int operand, plan_matrices *out);

/* Where a matrix starts, counting through the batch in row-major order. */
static inline int64_t matrices_offset(const plan_matrices *m, int64_t index) {
    int64_t offset = 0;
    for (int axis = m->shape.rank - 3; index; index /= m->shape.dims[axis--])
        offset += index % m->shape.dims[axis] * m->strides[axis];
    return offset;
}

static inline int64_t matrices_rows(const plan_matrices *m) {
    return m->shape.dims[m->shape.rank - 2];
}
static inline int64_t matrices_row_step(const plan_matrices *m) {
    return m->strides[m->shape.rank - 2];
}
