/* MatMul and BatchMatMul. */
#include "ops/linalg/mat_mul.h"

#include "plan/gemm.h"
#include "plan/lower.h"

/* The kernel reads each row of the left operand as a run. */
static tufa_status *transpose_left(planner *p, const ir_op *op, int64_t rows, int64_t depth,
                                   plan_ref *a) {
    int64_t count = shape_count(&op->in[0]->type.shape), size = rows * depth;
    plan_ref given = *a;
    TRY(plan_temporary(p, count * (int64_t)sizeof(float), a));
    return plan_copy(p, op,
                     &(ir_type){.dtype = TUFA_F32, .shape = SHAPE(count / size, rows, depth)},
                     (plan_view){given, (int64_t[]){size, 1, rows}}, (plan_view){.ref = *a});
}

static tensor_shape batch_of(const ir_value *matrices) {
    tensor_shape batch = matrices->type.shape;
    batch.rank -= 2;
    return batch;
}

static void describe_batch(const ir_op *op, int64_t rows, gemm_spec *spec) {
    tensor_shape left = batch_of(op->in[0]), right = batch_of(op->in[1]), all = batch_of(op->out);
    /* One right-hand matrix for the whole batch makes it one tall product. */
    if (spec->packing.matrices == 1) {
        spec->row_counts[GEMM_ROW_AXES - 1] *= shape_count(&all);
        return;
    }
    gemm_batch *batch = &spec->batch;
    batch->shape = all;
    shape_broadcast_strides(&left, all.rank, batch->a_strides);
    shape_broadcast_strides(&right, all.rank, batch->matrix_strides);
    for (int axis = 0; axis < all.rank; axis++)
        batch->a_strides[axis] *= rows * spec->packing.depth;
}

tufa_status *lower_mat_mul(planner *p, const ir_op *op, plan_chain chain) {
    const mat_mul_attrs *plain = op->attrs;
    const batch_mat_mul_attrs *batched = op->attrs;
    bool left_transposed = op->def == &op_mat_mul ? plain->transpose_a : batched->adj_x;
    bool right_transposed = op->def == &op_mat_mul ? plain->transpose_b : batched->adj_y;
    const tensor_shape *left = &op->in[0]->type.shape, *out = &op->out->type.shape;
    int64_t rows = out->dims[out->rank - 2], columns = shape_last(out);
    int64_t depth = left->dims[left->rank - 1 - left_transposed];

    gemm_spec spec = {
        .row_counts = {1, 1, 1, rows},
        .row_strides = {0, 0, 0, depth},
        .tap_count = 1,
        .weights = op->in[1],
        .packing = {.matrices = shape_count(&op->in[1]->type.shape) / (depth * columns),
                    .depth = depth,
                    .columns = columns,
                    .matrix_step = depth * columns,
                    .depth_step = right_transposed ? 1 : columns,
                    .column_step = right_transposed ? depth : 1},
    };
    TRY(plan_read(p, op->in[0], &spec.a));
    if (left_transposed) TRY(transpose_left(p, op, rows, depth, &spec.a));
    describe_batch(op, rows, &spec);
    TRY(epilogue_plan(p, op, chain, &spec.epilogue));
    return gemm_plan(p, op, &spec);
}
