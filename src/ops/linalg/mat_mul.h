/* Matrix products. */
#pragma once

#include "ops/ops.h"

typedef struct {
    bool transpose_a, transpose_b;
} mat_mul_attrs;

/* An adjoint is transposed and, if complex, conjugated. Batch dimensions broadcast. */
typedef struct {
    bool adj_x, adj_y;
} batch_mat_mul_attrs;

/* A batch of matrices in the last two dimensions of a tensor, and how it enters a product. */
typedef struct {
    const tensor *t;
    bool transposed, conjugated;
} mat_mul_factor;

/* Fills `out`, which has the product's shape. */
tufa_status *mat_mul_into(op_call *call, mat_mul_factor x, mat_mul_factor y, const tensor *out);

/* For a rule: sums a gradient over the batch axes along which operand 0 or 1 met the other. */
ir_value *mat_mul_unbroadcast(op_grad *g, ir_value *d, int operand);

/* For operand 0 or 1 of a MatMul or a BatchMatMul. */
static inline bool mat_mul_transposes(const ir_op *op, int operand) {
    const mat_mul_attrs *plain = op->attrs;
    const batch_mat_mul_attrs *batched = op->attrs;
    if (op->def == &op_mat_mul) return operand ? plain->transpose_b : plain->transpose_a;
    return operand ? batched->adj_y : batched->adj_x;
}

/* For gradient rules: of batches of matrices, or of their adjoints. */
#define PRODUCT(x, flip_x, y, flip_y) \
    MAKE_WITH(batch_mat_mul, (&(batch_mat_mul_attrs){flip_x, flip_y}), x, y)
