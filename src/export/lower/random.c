/* Random numbers. With the same 32-bit seeds, LiteRT's first run draws what TensorFlow's does. */
#include "export/lower/algebra.h"

static ir_value *draw(ir_builder *b, const ir_op *op, int code) {
    builtin_attrs attrs = lower_attrs_like(op, code);
    ir_type type = {.dtype = TUFA_F32, .shape = op->out->type.shape};
    return BUILTIN_OP(b, &attrs, &type, lower_to_int32(b, op->in[0]));
}

/* Rounding to a narrower float could reach 1. */
static ir_value *uniform(ir_builder *b, const ir_op *op) {
    tufa_dtype dtype = op->out->type.dtype;
    ir_value *x = draw(b, op, TFLITE_RANDOM_UNIFORM);
    if (dtype_size(dtype) < 4) {
        ir_value *steps = ir_scalar(b, TUFA_F32, dtype == TUFA_F16 ? 1 << 10 : 1 << 7);
        x = DIV(F1(floor, MUL(x, steps)), steps);
    }
    return cast_build(b, x, dtype);
}

FORMULA(normal, cast_build(b, draw(b, op, TFLITE_RANDOM_STANDARD_NORMAL), op->out->type.dtype))

/* A float has 23 random bits, so only a range that is known to be far smaller is drawn evenly. */
static ir_value *uniform_int(ir_builder *b, const ir_op *op) {
    enum { WIDEST = 1 << 16 };
    double low, high;
    if (!match_scalar(op->in[1], &low) || !match_scalar(op->in[2], &high) || high <= low ||
        high - low > WIDEST)
        return NULL;
    ir_value *x = MUL(draw(b, op, TFLITE_RANDOM_UNIFORM), ir_scalar(b, TUFA_F32, high - low));
    return ADD(cast_build(b, x, op->out->type.dtype), op->in[1]);
}

static ir_value *multinomial(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = lower_attrs_like(op, TFLITE_MULTINOMIAL);
    return BUILTIN_OP(b, &attrs, &op->out->type, cast_build(b, op->in[0], TUFA_F32), op->in[1]);
}

static const lower_rule rules[] = {
    {&op_random_uniform, .rewrite = uniform},
    {&op_random_standard_normal, .rewrite = normal},
    {&op_random_uniform_int, .rewrite = uniform_int},
    {&op_multinomial, .rewrite = multinomial},
};

LOWER_FAMILY(random, rules);
