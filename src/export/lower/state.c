#include "export/lower/state.h"

#include "export/lower/build.h"
#include "ops/state/variable.h"
#include "passes/support/region.h"

/* ---- Before the other passes ---- */

static bool declare_shape(ir_builder *b, ir_op *read) {
    const ir_op *handle = read->in[0]->op, *user = ir_sole_user(read->out);
    if (!variable_is_named_by(handle) || (user && user->def == &op_ensure_shape)) return false;
    ensure_shape_attrs declared = {((const variable_attrs *)handle->attrs)->shape};
    if (declared.shape.rank == RANK_UNKNOWN) return false;
    ir_value *value = build_like(b, read, read->attrs, read->in[0]);
    value = IR_BUILD(b, &op_ensure_shape, &declared, value);
    return value && pass_replace_op(read, &value);
}

static bool prepare(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (op->def == &op_read_variable) return declare_shape(b, op);
    bool only_tells =
        op->def == &op_assert || op->def == &op_print_v2 || op->def == &op_check_numerics;
    return only_tells && pass_replace_op(op, op->in);
}

const pass_def lower_prepare_state = {.name = "prepare-state", .visit = prepare};

/* ---- Rules ---- */

static ir_value *handle(ir_builder *b, const ir_op *op) {
    const variable_attrs *source = op->attrs;
    builtin_attrs attrs = builtin_of(TFLITE_VAR_HANDLE);
    attrs.options.container = source->container;
    attrs.options.shared_name =
        source->shared_name.size ? source->shared_name : str_of(op->origin.node ?: "");
    attrs.variable_shape = source->shape;
    return ir_result(builtin_build(b, &attrs, NULL, 0, &op->out->type, 1), 0);
}

static bool assign(ir_builder *b, const ir_op *op, ir_value *value, ir_value **results) {
    builtin_attrs attrs = builtin_of(TFLITE_ASSIGN_VARIABLE);
    attrs.writes_state = true;
    if (op->out_count) results[0] = op->in[0];
    return builtin_build(b, &attrs, (ir_value *[]){op->in[0], value}, 2, NULL, 0);
}

static bool assign_operand(ir_builder *b, const ir_op *op, ir_value **results) {
    return assign(b, op, op->in[1], results);
}

/* Each op that changes a variable, in both its forms; the one that gives the same change as a new
 * value; and whether its indices are single rows, and not tuples. */
#define UPDATES(X)                                                                 \
    X(assign_add, assign_add_variable, add, false)                                 \
    X(assign_sub, assign_sub_variable, sub, false)                                 \
    X(scatter_update, resource_scatter_update, tensor_scatter_update, true)        \
    X(scatter_add, resource_scatter_add, tensor_scatter_add, true)                 \
    X(scatter_sub, resource_scatter_sub, tensor_scatter_sub, true)                 \
    X(scatter_min, resource_scatter_min, tensor_scatter_min, true)                 \
    X(scatter_max, resource_scatter_max, tensor_scatter_max, true)                 \
    X(scatter_nd_update, resource_scatter_nd_update, tensor_scatter_update, false) \
    X(scatter_nd_add, resource_scatter_nd_add, tensor_scatter_add, false)          \
    X(scatter_nd_sub, resource_scatter_nd_sub, tensor_scatter_sub, false)          \
    X(scatter_nd_min, resource_scatter_nd_min, tensor_scatter_min, false)          \
    X(scatter_nd_max, resource_scatter_nd_max, tensor_scatter_max, false)          \
    X(strided_slice_assign, resource_strided_slice_assign, tensor_strided_slice_update, false)

#define DESCRIBE(by_reference, by_resource, pure, by_rows) \
    {&op_##by_reference, &op_##by_resource, &op_##pure, by_rows},
#define RULES(by_reference, by_resource, ...) \
    {&op_##by_reference, .rewrite_all = update}, {&op_##by_resource, .rewrite_all = update},

static const struct {
    const op_def *by_reference, *by_resource, *pure;
    bool by_rows;
} updates[] = {UPDATES(DESCRIBE)};

static ir_value *present_value(ir_builder *b, const ir_op *op) {
    ir_type type = {.dtype = op->in[op->in_count - 1]->type.dtype, .shape = SHAPE_UNKNOWN};
    const builtin_attrs *named = builtin_attrs_of(op->in[0]->op);
    if (named && named->code == TFLITE_VAR_HANDLE) type.shape = named->variable_shape;
    builtin_attrs attrs = builtin_of(TFLITE_READ_VARIABLE);
    return BUILTIN_OP(b, &attrs, &type, op->in[0]);
}

static bool update(ir_builder *b, const ir_op *op, ir_value **results) {
    enum { MOST_OPERANDS = 5 };
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        if (op->def != updates[i].by_reference && op->def != updates[i].by_resource) continue;
        ir_value *in[MOST_OPERANDS] = {present_value(b, op)};
        for (int k = 1; k < op->in_count; k++) in[k] = op->in[k];
        if (updates[i].by_rows) {
            ir_value *rows = OP(b, gather, in[0], in[1], lower_int(b, 0));
            in[2] = OP(b, broadcast_to, in[2], OP(b, shape, rows));
            in[1] = OP(b, expand_dims, in[1], lower_int(b, -1));
        }
        const void *attrs = op->in_count == MOST_OPERANDS ? op->attrs : NULL;
        ir_op *changed = ir_build(b, updates[i].pure, attrs, in, op->in_count);
        return assign(b, op, ir_result(changed, 0), results);
    }
    return false;
}

static bool descend(ir_builder *b, const ir_op *op, ir_value **results) {
    return assign(b, op, OP(b, sub, present_value(b, op), OP(b, mul, op->in[2], op->in[1])),
                  results);
}

static const lower_rule rules[] = {
    {&op_apply_gradient_descent, .rewrite_all = descend},
    {&op_resource_apply_gradient_descent, .rewrite_all = descend},
    {&op_var_handle, .when = variable_is_named_by, .rewrite = handle},
    {&op_ref_variable, .when = variable_is_named_by, .rewrite = handle},
    {&op_read_variable, .code = TFLITE_READ_VARIABLE},
    {&op_assign_variable, .rewrite_all = assign_operand},
    {&op_assign, .rewrite_all = assign_operand},
    UPDATES(RULES)};

LOWER_FAMILY(state, rules);
