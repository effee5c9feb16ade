/* The elementwise ops that LiteRT has, with the dtypes that its kernels take and the ranks up to
 * which they broadcast. XNNPACK claims some ops at any rank, and then fails past six. */
#include "export/lower/build.h"

#define F32 DTYPE(F32)
#define ARITHMETIC (F32 | DTYPES_INDEX)
#define BITS (DTYPES_INTEGER & ~(DTYPE(I64) | DTYPE(U64)))
#define SELECTABLE (F32 | DTYPES_SIGNED | DTYPE(U8) | DTYPE(U32) | DTYPE(BOOL))

static ir_value *gelu(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_GELU);
    attrs.options.approximate = op->def == &op_gelu_tanh;
    return BUILTIN_OP(b, &attrs, &op->out->type, op->in[0]);
}

static ir_value *softmax(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_SOFTMAX);
    attrs.options.beta = 1;
    return BUILTIN_OP(b, &attrs, &op->out->type, op->in[0]);
}

/* The kernel does not broadcast. */
static ir_value *atan2_of_one_shape(ir_builder *b, const ir_op *op) {
    ir_value *in[] = {op->in[0], op->in[1]};
    lower_broadcast(b, in, 2);
    builtin_attrs attrs = builtin_of(TFLITE_ATAN2);
    return BUILTIN_OP(b, &attrs, &op->out->type, in[0], in[1]);
}

/* XNNPACK gives NaN for the inverse root of zero. Norms keep away from it by a sum or a bound. */
static bool shuns_zero(const ir_op *op) {
    const ir_op *guard =
        lower_made_by(op->in[0], TFLITE_ADD) ?: lower_made_by(op->in[0], TFLITE_MAXIMUM);
    double margin;
    return guard && match_scalar(guard->in[1], &margin) && margin > 0;
}

static bool has_terms(const ir_op *op) { return op->in_count > 1; }
static bool has_boundaries(const ir_op *op) { return ATTR_OF(op, attr_floats, "boundaries").count; }

static ir_value *one_bucket(ir_builder *b, const ir_op *op) {
    return has_boundaries(op) ? NULL : OP(b, fill, OP(b, shape, op->in[0]), lower_int(b, 0));
}

static const lower_rule rules[] = {
    {&op_add, ARITHMETIC, 6, .code = TFLITE_ADD},
    {&op_sub, ARITHMETIC, 6, .code = TFLITE_SUB},
    {&op_mul, ARITHMETIC, 6, .code = TFLITE_MUL},
    {&op_real_div, F32, 5, .code = TFLITE_DIV},
    {&op_div, F32 | DTYPE(I32), 5, .code = TFLITE_DIV},
    {&op_truncate_div, DTYPE(I32), 5, .code = TFLITE_DIV},
    {&op_floor_div, DTYPE(I32), 4, .code = TFLITE_FLOOR_DIV},
    {&op_floor_mod, ARITHMETIC, 4, .code = TFLITE_FLOOR_MOD},
    {&op_pow, F32 | DTYPE(I32), 4, .code = TFLITE_POW},
    {&op_maximum, ARITHMETIC, 5, .code = TFLITE_MAXIMUM},
    {&op_minimum, ARITHMETIC, 5, .code = TFLITE_MINIMUM},
    {&op_squared_difference, F32 | DTYPE(I32), 4, .code = TFLITE_SQUARED_DIFFERENCE},
    {&op_add_n, F32 | DTYPE(I32), .when = has_terms, .code = TFLITE_ADD_N},
    {&op_bitwise_xor, BITS, 4, .code = TFLITE_BITWISE_XOR},
    {&op_right_shift, BITS, 4, .code = TFLITE_RIGHT_SHIFT},
    {&op_less, ARITHMETIC, 4, .code = TFLITE_LESS},
    {&op_less_equal, ARITHMETIC, 4, .code = TFLITE_LESS_EQUAL},
    {&op_greater, ARITHMETIC, 4, .code = TFLITE_GREATER},
    {&op_greater_equal, ARITHMETIC, 4, .code = TFLITE_GREATER_EQUAL},
    {&op_equal, ARITHMETIC | DTYPE(BOOL) | DTYPE(STRING), 4, .code = TFLITE_EQUAL},
    {&op_not_equal, ARITHMETIC | DTYPE(BOOL) | DTYPE(STRING), 4, .code = TFLITE_NOT_EQUAL},
    {&op_logical_and, 0, 4, .code = TFLITE_LOGICAL_AND},
    {&op_logical_or, 0, 4, .code = TFLITE_LOGICAL_OR},
    {&op_logical_not, .code = TFLITE_LOGICAL_NOT},
    {&op_select, SELECTABLE, .code = TFLITE_SELECT},
    {&op_select_v2, SELECTABLE, 5, .code = TFLITE_SELECT_V2},
    {&op_atan2, F32, .rewrite = atan2_of_one_shape},
    {&op_abs, F32 | DTYPE(I32), 6, .code = TFLITE_ABS},
    {&op_neg, ARITHMETIC, 6, .code = TFLITE_NEG},
    {&op_sign, F32 | DTYPE(I32), .code = TFLITE_SIGN},
    {&op_square, F32, .code = TFLITE_SQUARE},
    {&op_sqrt, F32, 6, .code = TFLITE_SQRT},
    {&op_rsqrt, F32, 6, .when = shuns_zero, .code = TFLITE_RSQRT},
    {&op_floor, F32, 6, .code = TFLITE_FLOOR},
    {&op_ceil, F32, 6, .code = TFLITE_CEIL},
    {&op_round, F32, 6, .code = TFLITE_ROUND},
    {&op_exp, F32, 6, .code = TFLITE_EXP},
    {&op_log, F32, 6, .code = TFLITE_LOG},
    {&op_sin, F32, 6, .code = TFLITE_SIN},
    {&op_cos, F32, 6, .code = TFLITE_COS},
    {&op_relu, F32, 6, .code = TFLITE_RELU},
    {&op_relu6, F32, 6, .code = TFLITE_RELU6},
    {&op_leaky_relu, F32, 6, .code = TFLITE_LEAKY_RELU},
    {&op_elu, F32, 6, .code = TFLITE_ELU},
    {&op_sigmoid, F32, 6, .code = TFLITE_LOGISTIC},
    {&op_tanh, F32, 6, .code = TFLITE_TANH},
    {&op_bucketize, ARITHMETIC | DTYPE(F64), .when = has_boundaries, .code = TFLITE_BUCKETIZE},
    {&op_bucketize, .rewrite = one_bucket},
    {&op_gelu, 0, 6, .rewrite = gelu},
    {&op_gelu_tanh, 0, 6, .rewrite = gelu},
    {&op_hard_swish, 0, 6, .code = TFLITE_HARD_SWISH},
    {&op_prelu, 0, 4, .when = lower_keeps_shape, .code = TFLITE_PRELU},
    {&op_softmax, F32, 6, .rewrite = softmax},
    {&op_log_softmax, F32, .code = TFLITE_LOG_SOFTMAX},
};

LOWER_FAMILY(math, rules);
