/* MatMul and BatchMatMul. */
#include "ops/linalg/mat_mul.h"

#include "plan/gemm.h"
#include "plan/lower.h"
#include "plan/matrices.h"
#include "tensor/walk.h"

/* One right-hand matrix for the whole batch makes it one tall product. False if the left operand's
 * rows lie along too many axes for that. */
static bool describe_as_one(const plan_matrices *left, gemm_spec *spec) {
    tensor_walk rows = walk_over(&left->shape);
    rows.shape.rank--;
    walk_add(&rows, left->strides);
    walk_simplify(&rows);
    if (spec->packing.matrices > 1 || rows.shape.rank > GEMM_ROW_AXES) return false;
    for (int i = 1; i <= rows.shape.rank; i++) {
        spec->row_counts[GEMM_ROW_AXES - i] = rows.shape.dims[rows.shape.rank - i];
        spec->row_strides[GEMM_ROW_AXES - i] = rows.strides[0][rows.shape.rank - i];
    }
    if (rows.shape.rank == 1 && rows.strides[0][0] > 0) spec->pixel_step = rows.strides[0][0];
    return true;
}

static void describe_as_batch(const plan_matrices *left, tensor_shape right, gemm_spec *spec) {
    gemm_batch *batch = &spec->batch;
    spec->row_counts[GEMM_ROW_AXES - 1] = matrices_rows(left);
    spec->row_strides[GEMM_ROW_AXES - 1] = matrices_row_step(left);
    batch->shape = left->shape;
    batch->shape.rank -= 2;
    right.rank -= 2;
    memcpy(batch->a_strides, left->strides, sizeof batch->a_strides);
    shape_broadcast_strides(&right, batch->shape.rank, batch->matrix_strides);
}

tufa_status *lower_mat_mul(planner *p, const ir_op *op, plan_chain chain) {
    plan_matrices left;
    TRY(matrices_read(p, op, 0, &left));
    const bool right_transposed = mat_mul_transposes(op, 1);
    const int64_t depth = shape_last(&left.shape), columns = shape_last(&op->out->type.shape);
    const tensor_shape *right = &op->in[1]->type.shape;
    gemm_spec spec = {
        .a = left.ref,
        .row_counts = {1, 1, 1, 1},
        .tap_count = 1,
        .weights = op->in[1],
        .packing = {.matrices = shape_product(right, 0, right->rank - 2),
                    .depth = depth,
                    .columns = columns,
                    .matrix_step = depth * columns,
                    .depth_step = right_transposed ? 1 : columns,
                    .column_step = right_transposed ? depth : 1},
    };
    if (!describe_as_one(&left, &spec)) describe_as_batch(&left, *right, &spec);
    TRY(epilogue_plan(p, op, chain, &spec.epilogue));
    return gemm_plan(p, op, &spec);
}
