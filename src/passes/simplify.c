/* Drops arithmetic that does nothing, and gives the rest one spelling. */
#include "ops/math/cast.h"
#include "ops/nn/bias.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *first_operand(ir_builder *b, const ir_op *op) {
    (void)b;
    return op->in[0];
}

static ir_value *constant_to_the_right(ir_builder *b, const ir_op *op) {
    if (!(op->def->traits & OP_COMMUTATIVE) || op->in[0]->type.dtype == TUFA_STRING ||
        !match_constant(op->in[0]) || match_constant(op->in[1]))
        return NULL;
    return IR_BUILD(b, op->def, op->attrs, op->in[1], op->in[0]);
}

/* True if operand 1 is this number throughout, and takes no part in the result's shape. */
static bool operand_is(const ir_op *op, double number) {
    return match_broadcasts_to(&op->in[1]->type.shape, &op->in[0]->type.shape) &&
           match_splat(op->in[1], number);
}

/* Like TensorFlow's own optimiser, this lets -0 + 0 stay -0. */
static ir_value *drop_zero(ir_builder *b, const ir_op *op) {
    return operand_is(op, 0) ? first_operand(b, op) : NULL;
}

static ir_value *drop_one(ir_builder *b, const ir_op *op) {
    return operand_is(op, 1) ? first_operand(b, op) : NULL;
}

static ir_value *multiply_out_power(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    bool cube = operand_is(op, 3);
    if (x->type.dtype != TUFA_F32 || !(cube || operand_is(op, 2))) return NULL;
    ir_value *square = IR_BUILD(b, &op_square, NULL, x);
    return cube ? IR_BUILD(b, &op_mul, NULL, square, x) : square;
}

/* x + c[1,1,1,n] = x + c[n], if x has the rank already. */
static ir_value *drop_leading_ones(ir_builder *b, const ir_op *op) {
    if (!(op->def->traits & OP_ELEMENTWISE) || op->def->shape || op->in_count != 2) return NULL;
    const tensor *constant = match_constant(op->in[1]);
    if (!constant || !constant->shape.rank || constant->shape.dims[0] != 1 ||
        constant->shape.rank > op->in[0]->type.shape.rank)
        return NULL;
    tensor squeezed = *constant;
    while (squeezed.shape.rank && squeezed.shape.dims[0] == 1) shape_remove(&squeezed.shape, 0);
    return IR_BUILD(b, op->def, op->attrs, op->in[0], ir_constant(b, &squeezed));
}

/* BiasAdd does not broadcast a single channel, so the channels must be known to match. */
static ir_value *bias_as_add(ir_builder *b, const ir_op *op) {
    int format = ((const bias_attrs *)op->attrs)->data_format;
    const tensor_shape *x = &op->in[0]->type.shape;
    ir_value *bias = op->in[1];
    if (x->rank == RANK_UNKNOWN ||
        !shape_same(&bias->type.shape, &SHAPE(format_channels(format, x))))
        return NULL;
    for (int axis = format_channel_axis(format, x->rank) + 1; axis < x->rank; axis++)
        bias = IR_BUILD(b, &op_expand_dims, NULL, bias, ir_scalar(b, TUFA_I32, -1));
    return IR_BUILD(b, &op_add, NULL, op->in[0], bias);
}

/* Longer sums of narrow floats would round at every term. */
static ir_value *short_add_n(ir_builder *b, const ir_op *op) {
    ir_value *sum = op->in[0];
    const tufa_dtype dtype = sum->type.dtype;
    if (op->in_count > (dtype == TUFA_F32 ? 8 : dtype_in(dtype, DTYPES_NUMBER) ? 2 : 1))
        return NULL;
    for (int i = 1; i < op->in_count; i++)
        if (!shape_same(&sum->type.shape, &op->in[i]->type.shape)) return NULL;
    for (int i = 1; i < op->in_count; i++) sum = IR_BUILD(b, &op_add, NULL, sum, op->in[i]);
    return sum;
}

static ir_value *merge_casts(ir_builder *b, const ir_op *op) {
    const cast_attrs *attrs = op->attrs;
    if (op->in[0]->type.dtype == attrs->DstT) return op->in[0];
    const ir_op *inner = ir_defined_by(op->in[0], &op_cast);
    if (!inner || attrs->Truncate || !cast_widens(inner->in[0]->type.dtype, inner->out->type.dtype))
        return NULL;
    return cast_build(b, inner->in[0], attrs->DstT);
}

static const pass_rule rules[] = {
    {&op_identity, first_operand}, {&op_stop_gradient, first_operand},
    {&op_print, first_operand},    {NULL, constant_to_the_right},
    {&op_add, drop_zero},          {&op_sub, drop_zero},
    {&op_mul, drop_one},           {&op_real_div, drop_one},
    {&op_pow, drop_one},           {&op_pow, multiply_out_power},
    {NULL, drop_leading_ones},     {&op_bias_add, bias_as_add},
    {&op_add_n, short_add_n},      {&op_cast, merge_casts},
};

const pass_def pass_simplify = PASS_OF_RULES("simplify", rules);
