#include "ops/control/fused.h"

#include "ops/math/cast.h"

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
        &op_mat_mul,  &op_batch_mat_mul,         &op_conv2d,
        &op_conv3d,   &op_depthwise_conv2d,      &op_max_pool,
        &op_avg_pool, &op_conv2d_backprop_input, &op_normalize,
    };
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        if (op->def == producers[i]) return fused_is_float(op);
    return false;
}

int fused_row(const ir_op *op) {
    static const op_def *const defs[] = {
#define FUSED(name, function) &op_##name,
#include "ops/control/fused.def"
#undef FUSED
    };
    for (int row = 0; row < (int)COUNT_OF(defs); row++)
        if (defs[row] == op->def) return row;
    return -1;
}

static bool fits_chain(const ir_type *type, dtype_set dtypes, const tensor_shape *result) {
    int64_t count = shape_count(&type->shape);
    return dtype_in(type->dtype, dtypes) && shape_is_static(&type->shape) && count > 0 &&
           count <= shape_count(result);
}

bool fused_is_elementwise(const ir_op *op) {
    if (op->faulty || fused_row(op) < 0) return false;
    const tensor_shape *shape = &op->out->type.shape;
    dtype_set results = DTYPE(F32) | DTYPE(BOOL), operands = results;
    if (op->def == &op_cast) {
        if (((const cast_attrs *)op->attrs)->Truncate) return false;
        results = DTYPE(F32);
        operands |= DTYPE(U8) | DTYPE(I32);
    }
    /* Select lines a condition of lower rank up with the leading axes. */
    if (op->def == &op_select && op->in[0]->type.shape.rank == 1 && shape->rank > 1) return false;
    for (int i = 0; i < op->in_count; i++)
        if (!fits_chain(&op->in[i]->type, operands, shape)) return false;
    return fits_chain(&op->out->type, results, shape);
}

/* True if the operand's `count` elements are those of the result's last axes. */
static bool spans_last_axes(const tensor_shape *result, const tensor_shape *operand,
                            int64_t count) {
    int64_t spanned = 1;
    for (int i = 1; i <= operand->rank && spanned < count; i++) {
        if (operand->dims[operand->rank - i] != result->dims[result->rank - i]) return false;
        spanned *= result->dims[result->rank - i];
    }
    return true;
}

bool fused_operand_layout(const tensor_shape *result, const tensor_shape *operand, int64_t columns,
                          int64_t *step, bool *splat) {
    int64_t total = shape_count(result), count = shape_count(operand);
    bool whole = count == total, rows_match = shape_last(result) == columns;
    bool per_column = count == columns && spans_last_axes(result, operand, count);
    bool per_row = rows_match && count == total / columns && shape_last(operand) == 1;
    *splat = !whole && !per_column;
    *step = per_column || count == 1 ? 0 : whole ? columns : 1;
    return whole || per_column || per_row || count == 1;
}
