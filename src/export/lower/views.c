/* Shapes, and ops that only change one.
 *
 * A RESHAPE by a computed shape makes all that follows it dynamic, and so closed to delegates. So a
 * shape is written as a constant wherever one can say it, and a chain of views becomes one. */
#include "export/lower/algebra.h"

static ir_value *beneath_views(ir_value *x) {
    while (builtin_is_view(x->op)) x = x->op->in[0];
    return x;
}

/* False unless at most one dimension is open, and the others settle it. */
static bool spell(tensor_shape *shape) {
    int open = 0;
    bool is_empty = false;
    for (int i = 0; i < shape->rank; i++) {
        is_empty |= shape->dims[i] == 0;
        if (!dim_is_known(shape->dims[i])) shape->dims[i] = -1, open++;
    }
    return shape->rank != RANK_UNKNOWN && open <= !is_empty;
}

/* Two shapes of as many elements, which differ at most in what they call their one open dimension.
 */
static bool is_same_view(const tensor_shape *a, const tensor_shape *b) {
    tensor_shape first = *a, second = *b;
    return shape_same(a, b) || (spell(&first) && spell(&second) && shape_same(&first, &second));
}

static ir_value *view(ir_builder *b, const ir_op *op) {
    const ir_type *type = &op->out->type;
    ir_value *x = beneath_views(op->in[0]), *shape;
    tensor_shape spelled = type->shape;
    if (is_same_view(&x->type.shape, &type->shape)) return lower_alias(b, x, type);
    if (spell(&spelled)) shape = ir_ints(b, TUFA_I32, SHAPE(spelled.rank), spelled.dims);
    else if (op->def == &op_reshape) shape = lower_flat(b, lower_to_int32(b, op->in[1]));
    else return NULL;
    builtin_attrs attrs = builtin_of(TFLITE_RESHAPE);
    return BUILTIN_OP(b, &attrs, type, x, shape);
}

static bool keeps_shape(const ir_op *op) {
    return shape_same(&op->in[0]->type.shape, &op->out->type.shape);
}

/* One that leaves the elements in their order. */
static ir_value *transpose_as_view(ir_builder *b, const ir_op *op) {
    permutation order;
    tensor_shape spelled = op->out->type.shape;
    if (!match_transpose(op->out, &order) || !spell(&spelled)) return NULL;
    for (int64_t i = 0, last = -1; i < order.rank; i++) {
        if (spelled.dims[i] == 1) continue;
        if (order.axes[i] < last) return NULL;
        last = order.axes[i];
    }
    return view(b, op);
}

/* A result that has no elements needs no computing, and many kernels would refuse to. */
static bool empty_results(ir_builder *b, const ir_op *op, ir_value **results) {
    if (!op->out_count || op->region_count || op->def->traits & OP_EFFECTS) return false;
    for (int i = 0; i < op->out_count; i++) {
        const ir_type *type = &op->out[i].type;
        if (!shape_is_static(&type->shape) || shape_count(&type->shape) ||
            dtype_in(type->dtype, DTYPES_OBJECT))
            return false;
    }
    for (int i = 0; i < op->out_count; i++) {
        tensor empty = {0};
        if (ir_check(b, tensor_alloc(NULL, op->out[i].type.dtype, &op->out[i].type.shape, &empty)))
            results[i] = ir_constant(b, &empty);
        tensor_release(&empty);
    }
    return true;
}

FORMULA(size, F2(prod, IR_BUILD(b, &op_shape, op->attrs, x), INT(0)))

/* The axes along which each side is repeated; none if the shapes are the same. */
static bool repeated_axes(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *sides[2], *lengths[] = {lower_dim(b, op->in[0], 0), lower_dim(b, op->in[1], 0)};
    ir_value *rank = F2(maximum, lengths[0], lengths[1]);
    for (int i = 0; i < 2; i++)
        sides[i] = LOWER_JOIN(b, F2(fill, F1(pack, SUB(rank, lengths[i])), NUM(1)), op->in[i]);
    ir_value *differ = F2(logical_or, F2(not_equal, lengths[0], lengths[1]),
                          F2(any, F2(not_equal, sides[0], sides[1]), INT(0)));
    for (int i = 0; i < 2; i++) {
        ir_value *axes = F1(where, F2(logical_and, F2(equal, sides[i], NUM(1)), differ));
        results[i] = cast_build(b, lower_flat(b, axes), op->out[i].type.dtype);
    }
    return true;
}

static const lower_rule rules[] = {
    {NULL, .rewrite_all = empty_results},
    {&op_reshape, .rewrite = view},
    {&op_squeeze, .rewrite = view},
    {&op_squeeze, .code = TFLITE_SQUEEZE},
    {&op_expand_dims, .rewrite = view},
    {&op_expand_dims, .code = TFLITE_EXPAND_DIMS, .as_int32 = 2},
    {&op_transpose, .needs_ranks = true, .rewrite = transpose_as_view},
    {&op_broadcast_to, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_tile, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_pad, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_pad_v2, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_mirror_pad, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_slice, .when = keeps_shape, .rewrite = lower_to_operand},
    {&op_shape, .code = TFLITE_SHAPE},
    {&op_rank, .code = TFLITE_RANK},
    {&op_size, .rewrite = size},
    {&op_broadcast_gradient_args, .rewrite_all = repeated_axes},
};

LOWER_FAMILY(views, rules);
