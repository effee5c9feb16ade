/* Just before lowering: several ops that LiteRT has one for. */
#include "export/lower/algebra.h"
#include "ops/math/activation.h"
#include "ops/math/compare.h"
#include "ops/math/reduce.h"

/* The op of this kind that makes a float32 which nothing else reads. */
static const ir_op *part_of(const ir_value *x, const op_def *def) {
    return ir_sole_user(x) && x->type.dtype == TUFA_F32 ? ir_defined_by(x, def) : NULL;
}

/* Operand 1 as a number, if it is one that takes no part in the shape. */
static bool match_number(const ir_op *op, double *out) {
    return op && op->in[0]->type.dtype == TUFA_F32 && !lower_rank(op->in[1]) &&
           match_scalar(op->in[1], out);
}

static bool match_bound(const ir_op *op, bool is_upper, double *out) {
    if (op && op->def == &op_relu) return *out = 0, !is_upper;
    return op && op->def == (is_upper ? &op_minimum : &op_maximum) && match_number(op, out);
}

static ir_value *clamp(ir_builder *b, const ir_op *op) {
    const ir_op *inner = op->in[0]->op ? part_of(op->in[0], op->in[0]->op->def) : NULL;
    double low, high;
    if (!(match_bound(op, true, &high) && match_bound(inner, false, &low)) &&
        !(match_bound(inner, true, &high) && match_bound(op, false, &low)))
        return NULL;
    return low <= high ? OP(b, clip_by_value, inner->in[0], NUM(low), NUM(high)) : NULL;
}

static ir_value *rectify(ir_builder *b, const ir_op *op) {
    double number;
    if (match_number(op, &number) && number == 0) return F1(relu, op->in[0]);
    for (int i = 0; i < 2; i++) {
        const ir_op *scaled = part_of(op->in[i], &op_mul);
        if (match_number(scaled, &number) && scaled->in[0] == op->in[!i] && number > 0 &&
            number < 1)
            return IR_BUILD(b, &op_leaky_relu, &(leaky_relu_attrs){(float)number}, scaled->in[0]);
    }
    return NULL;
}

static ir_value *square_of_self(ir_builder *b, const ir_op *op) {
    const ir_op *difference = ir_defined_by(op->in[0], &op_sub);
    bool is_only_squared = op->in[0] == op->in[1] && difference && !op->in[0]->uses->next->next;
    if (!is_only_squared || op->out->type.dtype != TUFA_F32) return NULL;
    return F2(squared_difference, difference->in[0], difference->in[1]);
}

static ir_value *square_of_difference(ir_builder *b, const ir_op *op) {
    const ir_op *difference = part_of(op->in[0], &op_sub), *sum = part_of(op->in[0], &op_add);
    if (sum && ir_constant_of(sum->in[1]))
        return F2(squared_difference, sum->in[0], F1(neg, sum->in[1]));
    return difference ? F2(squared_difference, difference->in[0], difference->in[1]) : NULL;
}

/* What a reduction that keeps its dimensions takes, if it is over the last axis alone. */
static ir_value *reduced_along_rows(const ir_value *x, const op_def *def) {
    const ir_op *op = part_of(x, def);
    int axis, rank = op ? lower_rank(op->in[0]) : 0;
    return op && ((const reduce_attrs *)op->attrs)->keep_dims &&
                   lower_match_axis(op->in[1], rank, &axis) && axis == rank - 1
               ? op->in[0]
               : NULL;
}

/* The kernel keeps the norm from falling below 1e-6, as tf.math.l2_normalize does by default. */
static ir_value *l2_normalize(ir_builder *b, const ir_op *op) {
    enum { MOST_RANK = 4 };
    const ir_op *scale = part_of(op->in[1], &op_rsqrt),
                *bounded = scale ? part_of(scale->in[0], &op_maximum) : NULL;
    double least;
    if (!match_number(bounded, &least) || (float)least != 1e-12f) return NULL;
    ir_value *squares = reduced_along_rows(bounded->in[0], &op_sum), *x = op->in[0];
    if (!squares || !part_of(squares, &op_square) || squares->op->in[0] != x ||
        lower_rank(x) > MOST_RANK)
        return NULL;
    builtin_attrs attrs = builtin_of(TFLITE_L2_NORMALIZATION);
    return BUILTIN_OP(b, &attrs, &op->out->type, x);
}

/* exp(x - max(x)) / sum(exp(x - max(x))) */
static ir_value *softmax(ir_builder *b, const ir_op *op) {
    const ir_op *powers = ir_defined_by(op->in[0], &op_exp),
                *shifted = powers ? part_of(powers->in[0], &op_sub) : NULL;
    bool fits = shifted && reduced_along_rows(op->in[1], &op_sum) == op->in[0] &&
                reduced_along_rows(shifted->in[1], &op_max) == shifted->in[0];
    return fits ? F1(softmax, shifted->in[0]) : NULL;
}

/* Python's == allows operands that do not broadcast. If they may, LiteRT fails where they do not.
 */
static ir_value *compare_strictly(ir_builder *b, const ir_op *op) {
    if (((const equal_attrs *)op->attrs)->incompatible_shape_error) return NULL;
    tensor_shape both;
    tufa_status *mismatch = shape_broadcast(&op->in[0]->type.shape, &op->in[1]->type.shape, &both);
    bool can_broadcast = !mismatch;
    tufa_status_free(mismatch);
    return can_broadcast ? lower_binary(b, op->def, op->in[0], op->in[1])
                         : ir_scalar(b, TUFA_BOOL, op->def == &op_not_equal);
}

static const pass_rule rules[] = {
    {&op_minimum, clamp},
    {&op_maximum, clamp},
    {&op_relu, clamp},
    {&op_maximum, rectify},
    {&op_mul, square_of_self},
    {&op_square, square_of_difference},
    {&op_mul, l2_normalize},
    {&op_real_div, softmax},
    {&op_equal, compare_strictly},
    {&op_not_equal, compare_strictly},
};

const pass_def lower_recognise_idioms = PASS_OF_RULES("recognise-idioms", rules);
