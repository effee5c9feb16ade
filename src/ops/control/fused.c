#include "ops/control/fused.h"

#include "ops/ops.h"

static bool is_static_float(const ir_type *type) {
    return type->dtype == TUFA_F32 && shape_is_static(&type->shape) &&
           shape_count(&type->shape) > 0;
}

bool fused_is_float(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (!is_static_float(&op->in[i]->type) &&
            !(ir_operand_arg(op, i)->flags & ARG_DECIDES_SHAPE))
            return false;
    return !op->faulty && op->out_count == 1 && is_static_float(&op->out->type);
}

bool fused_is_producer(const ir_op *op) {
    static const op_def *const producers[] = {
        &op_mat_mul,          &op_batch_mat_mul, &op_conv2d,   &op_conv3d,
        &op_depthwise_conv2d, &op_max_pool,      &op_avg_pool, &op_conv2d_backprop_input,
    };
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        if (op->def == producers[i]) return fused_is_float(op);
    return false;
}

bool fused_is_elementwise(const ir_op *op) {
    return op->def->traits & OP_ELEMENTWISE && op->in_count <= 2 && fused_is_float(op);
}

bool fused_operand_layout(const tensor_shape *result, const tensor_shape *operand, int64_t columns,
                          int64_t *step, bool *splat) {
    int64_t total = shape_count(result), count = shape_count(operand);
    bool whole = count == total, rows_match = shape_last(result) == columns;
    bool per_column = rows_match && count == columns && shape_last(operand) == columns;
    bool per_row = rows_match && count == total / columns && shape_last(operand) == 1;
    *splat = !whole && !per_column;
    *step = per_column || count == 1 ? 0 : whole ? columns : 1;
    return whole || per_column || per_row || count == 1;
}
