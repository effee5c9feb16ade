/* Shapes, and ops that only change one.
 *
 * A RESHAPE by a computed shape makes all that follows it dynamic, and so closed to delegates. So a
 * shape is written as a constant wherever one can say it, and a chain of views becomes one. */
#include "export/lower/algebra.h"

/* False unless at most one dimension is open, and the others settle it. */
static bool spell(tensor_shape *shape) {
    int open = 0;
    bool has_zero = false;
    for (int i = 0; i < shape->rank; i++) {
        has_zero |= shape->dims[i] == 0;
        if (!dim_is_known(shape->dims[i])) shape->dims[i] = -1, open++;
    }
    return shape->rank != RANK_UNKNOWN && open <= !has_zero;
}

/* Two shapes of as many elements, which differ at most in what they call their one open dimension.
 */
static bool is_same_view(const tensor_shape *a, const tensor_shape *b) {
    tensor_shape first = *a, second = *b;
    return shape_same(a, b) || (spell(&first) && spell(&second) && shape_same(&first, &second));
}

static ir_value *view(ir_builder *b, const ir_op *op) {
    const ir_type *type = &op->out->type;
    ir_value *x = builtin_beneath_views(op->in[0]), *shape;
    tensor_shape spelled = type->shape;
    if (is_same_view(&x->type.shape, &type->shape)) return lower_alias(b, x, type);
    if (spell(&spelled)) shape = ir_ints(b, TUFA_I32, SHAPE(spelled.rank), spelled.dims);
    else if (op->def == &op_reshape) shape = lower_flat(b, lower_to_int32(b, op->in[1]));
    else return NULL;
    builtin_attrs attrs = builtin_of(TFLITE_RESHAPE);
    return BUILTIN_OP(b, &attrs, type, x, shape);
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

/* Tensordot flattens the rows before a product and restores them after, as the op does itself. */
static ir_value *keep_rows(ir_builder *b, const ir_op *op) {
    const ir_op *product = lower_made_by(op->in[0], TFLITE_FULLY_CONNECTED);
    if (!product || !ir_sole_user(product->out) || !ir_sole_user(op->in[0])) return NULL;
    ir_value *x = builtin_beneath_views(product->in[0]);
    tensor_shape expected = x->type.shape;
    if (expected.rank < 3 ||
        !dim_same(shape_last(&expected), shape_last(&product->in[1]->type.shape)))
        return NULL;
    expected.dims[expected.rank - 1] = product->in[1]->type.shape.dims[0];
    if (!shape_same(&expected, &op->out->type.shape)) return NULL;
    builtin_attrs attrs = *builtin_attrs_of(product);
    ir_value **in = lower_operands(b, product), *y = NULL;
    attrs.options.keep_dims = true, b->origin = product->origin;
    if (in) in[0] = x, lower_as(b, op, &attrs, in, product->in_count, &y);
    return y;
}

static bool is_empty(const ir_value *x) {
    return shape_is_static(&x->type.shape) && !shape_count(&x->type.shape) &&
           !dtype_in(x->type.dtype, DTYPES_OBJECT);
}

static ir_value *empty_like(ir_builder *b, const ir_value *x) {
    tensor empty = {0};
    ir_value *result = ir_check(b, tensor_alloc(NULL, x->type.dtype, &x->type.shape, &empty))
                           ? ir_constant(b, &empty)
                           : NULL;
    tensor_release(&empty);
    return result;
}

/* A tensor with no elements is as good as a constant, and many kernels would fail on it. */
static bool fold_empties(ir_builder *b, const ir_op *op, ir_value **results) {
    if (!op->out_count || op->region_count || op->def->traits & OP_EFFECTS) return false;
    bool gives_nothing = true, takes_nothing = false;
    for (int i = 0; i < op->out_count; i++) gives_nothing &= is_empty(&op->out[i]);
    for (int i = 0; i < op->out_count && gives_nothing; i++)
        results[i] = empty_like(b, &op->out[i]);
    for (int i = 0; i < op->in_count; i++)
        takes_nothing |= is_empty(op->in[i]) && !ir_constant_of(op->in[i]);
    ir_value **in = takes_nothing && !gives_nothing ? lower_operands(b, op) : NULL;
    if (!in) return gives_nothing;
    for (int i = 0; i < op->in_count; i++)
        if (is_empty(in[i])) in[i] = empty_like(b, in[i]);
    return lower_again(b, op, in, results);
}

static bool is_single(const ir_op *op) { return op->in_count == 1; }
FORMULA(pack_one, F2(expand_dims, x, INT(((const pack_attrs *)op->attrs)->axis)))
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
    {NULL, .rewrite_all = fold_empties},
    {&op_reshape, .rewrite = keep_rows},
    {&op_reshape, .rewrite = view},
    {&op_squeeze, .rewrite = view},
    {&op_squeeze, .code = TFLITE_SQUEEZE},
    {&op_expand_dims, .rewrite = view},
    {&op_expand_dims, 0, 6, .code = TFLITE_EXPAND_DIMS, .as_int32 = 2},
    {&op_transpose, .needs_ranks = true, .rewrite = transpose_as_view},
    {&op_broadcast_to, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_tile, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_pad, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_pad_v2, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_mirror_pad, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_slice, .when = lower_keeps_shape, .rewrite = lower_to_operand},
    {&op_pack, .when = is_single, .rewrite = pack_one},
    {&op_shape, .code = TFLITE_SHAPE},
    {&op_rank, .code = TFLITE_RANK},
    {&op_size, .rewrite = size},
    {&op_broadcast_gradient_args, .rewrite_all = repeated_axes},
};

LOWER_FAMILY(views, rules);
