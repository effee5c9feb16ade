/* Integer arithmetic that LiteRT lacks, above all on int64. */
#include "export/lower/algebra.h"

FORMULA(absolute, F2(maximum, x, F1(neg, x)))
FORMULA(sign, F2(maximum, F2(minimum, x, NUM(1)), NUM(-1)))
FORMULA(square, MUL(x, x))
FORMULA(squared_difference, F1(square, SUB(x, y)))
FORMULA(relu, F2(maximum, x, NUM(0)))
FORMULA(relu6, F2(minimum, F1(relu, x), NUM(6)))

static ir_value *add_in_turn(ir_builder *b, const ir_op *op) {
    ir_value *sum = op->in[0];
    for (int i = 1; i < op->in_count; i++) sum = ADD(sum, op->in[i]);
    return sum;
}

static ir_value *divide_as_int32(ir_builder *b, const ir_op *op) {
    if (!lower_fits_int32(op->in[0]) || !lower_fits_int32(op->in[1])) return NULL;
    ir_value *x = cast_build(b, op->in[0], TUFA_I32), *y = cast_build(b, op->in[1], TUFA_I32);
    return cast_build(b, lower_binary(b, op->def, x, y), TUFA_I64);
}

/* Divides what is left of `x` without its remainder. Each estimate in floats finds 22 more bits. */
static ir_value *long_division(ir_builder *b, const ir_op *op) {
    enum { ESTIMATES = 3 };
    ir_value *x = op->in[0], *y = op->in[1], *divisor = cast_build(b, y, TUFA_F32),
             *quotient = NULL;
    ir_value *rest = op->def == &op_floor_div ? F2(floor_mod, x, y) : F2(truncate_mod, x, y);
    for (int i = 0; i < ESTIMATES; i++) {
        ir_value *part =
            cast_build(b, F1(round, DIV(cast_build(b, x, TUFA_F32), divisor)), TUFA_I64);
        quotient = i ? ADD(quotient, part) : part;
        x = SUB(x, MUL(part, y));
        if (!i) x = SUB(x, rest);
    }
    return quotient;
}

static ir_value *truncated_remainder(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *y = op->in[1], *rest = F2(floor_mod, x, y);
    ir_value *is_across = F2(less, MUL(F1(sign, x), F1(sign, rest)), NUM(0));
    return SELECT(is_across, SUB(rest, y), rest);
}

/* By squaring, for a constant exponent. */
static ir_value *power(ir_builder *b, const ir_op *op) {
    int64_t exponent;
    if (!lower_keeps_shape(op) || !match_ints(op->in[1], 1, &exponent) || exponent < 0) return NULL;
    ir_value *x = op->in[0], *result = NULL;
    for (; exponent; exponent /= 2, x = MUL(x, x))
        if (exponent % 2) result = result ? MUL(result, x) : x;
    return result ?: F1(ones_like, x);
}

/* ---- Bits, of which LiteRT has only XOR and a right shift ---- */

FORMULA(invert, SUB(NUM(-1), x))

/* x + y = (x ^ y) + 2 (x & y). That is applied to all but the lowest bit, which is a product. */
static ir_value *both(ir_builder *b, const ir_op *op) {
    ir_value *x = F2(right_shift, op->in[0], NUM(1)), *y = F2(right_shift, op->in[1], NUM(1));
    return ADD(SUB(ADD(x, y), F2(bitwise_xor, x, y)),
               MUL(SUB(op->in[0], ADD(x, x)), SUB(op->in[1], ADD(y, y))));
}

FORMULA(either, ADD(F2(bitwise_xor, x, y), F2(bitwise_and, x, y)))

/* Two to the power of a shift, which TensorFlow clamps to the dtype's width. */
static ir_value *shift_factor(ir_builder *b, const ir_op *op, int most) {
    tufa_dtype dtype = op->out->type.dtype;
    int64_t powers[64];
    for (int i = 0; i <= most; i++) powers[i] = (int64_t)((uint64_t)1 << i);
    ir_value *amount = F2(maximum, F2(minimum, op->in[1], NUM(most)), NUM(0));
    return OP(b, gather, ir_ints(b, dtype, SHAPE(most + 1), powers),
              cast_build(b, amount, TUFA_I32), INT(0));
}

FORMULA(shift_left, MUL(x, shift_factor(b, op, 8 * (int)dtype_size(x->type.dtype) - 1)))

/* The last power that int64 holds leaves two bits, of which the sign is one. */
FORMULA(shift_right, SELECT(F2(greater, y, NUM(62)), F2(minimum, F1(sign, x), NUM(0)),
                            F2(floor_div, x, shift_factor(b, op, 62))))

static ir_value *in_halves(ir_builder *b, const ir_op *op) {
    ir_value *in[] = {op->in[0], op->in[1]};
    lower_broadcast(b, in, 2);
    return lower_bitcast(b,
                         lower_binary(b, op->def, lower_bitcast(b, in[0], TUFA_I32),
                                      lower_bitcast(b, in[1], TUFA_I32)),
                         op->out->type.dtype);
}

#define LONGS DTYPE(I64)

static const lower_rule rules[] = {
    {&op_abs, LONGS, .rewrite = absolute},
    {&op_sign, LONGS, .rewrite = sign},
    {&op_round, DTYPES_INDEX, .rewrite = lower_to_operand},
    {&op_square, DTYPES_INDEX, .rewrite = square},
    {&op_squared_difference, LONGS, .rewrite = squared_difference},
    {&op_relu, DTYPES_INDEX, .rewrite = relu},
    {&op_relu6, DTYPES_INDEX, .rewrite = relu6},
    {&op_add_n, DTYPES_INDEX | DTYPE(F32), .rewrite = add_in_turn},
    {&op_floor_div, LONGS, .rewrite = divide_as_int32},
    {&op_floor_div, LONGS, .rewrite = long_division},
    {&op_div, LONGS, .rewrite = divide_as_int32},
    {&op_div, LONGS, .rewrite = long_division},
    {&op_truncate_div, LONGS, .rewrite = divide_as_int32},
    {&op_truncate_div, LONGS, .rewrite = long_division},
    {&op_truncate_mod, DTYPES_INDEX, .rewrite = truncated_remainder},
    {&op_pow, LONGS, .rewrite = power},
    {&op_invert, DTYPES_INDEX, .rewrite = invert},
    {&op_bitwise_and, DTYPE(I32), .rewrite = both},
    {&op_bitwise_or, DTYPE(I32), .rewrite = either},
    {&op_bitwise_and, LONGS | DTYPE(U64), .rewrite = in_halves},
    {&op_bitwise_or, LONGS | DTYPE(U64), .rewrite = in_halves},
    {&op_bitwise_xor, LONGS | DTYPE(U64), .rewrite = in_halves},
    {&op_left_shift, DTYPES_INTEGER & ~DTYPE(U64), .rewrite = shift_left},
    {&op_right_shift, LONGS, .rewrite = shift_right},
};

LOWER_FAMILY(integers, rules);
