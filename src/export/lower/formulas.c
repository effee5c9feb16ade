/* Elementwise functions of floats that LiteRT lacks. Each keeps its relative precision near zero,
 * and overflows only where its result does. */
#include <float.h>
#include <math.h>

#include "export/lower/algebra.h"
#include "ops/math/activation.h"

#define IS(x, number) F2(equal, x, NUM(number))
#define BELOW(x, number) F2(less, x, NUM(number))
#define ABOVE(x, number) F2(greater, x, NUM(number))
#define CLIP(x, low, high) F2(minimum, F2(maximum, x, NUM(low)), NUM(high))

FORMULA(reciprocal, DIV(NUM(1), x))
FORMULA(rsqrt, DIV(NUM(1), F1(sqrt, x)))
FORMULA(div_no_nan, SELECT(IS(y, 0), NUM(0), DIV(x, y)))
FORMULA(mul_no_nan, SELECT(IS(y, 0), NUM(0), MUL(x, y)))
FORMULA(xdivy, SELECT(IS(x, 0), NUM(0), DIV(x, y)))
FORMULA(xlogy, SELECT(IS(x, 0), NUM(0), MUL(x, F1(log, y))))
FORMULA(xlog1py, SELECT(IS(x, 0), NUM(0), MUL(x, F1(log1p, y))))

/* FLOOR_DIV would divide in double precision, and refuse a zero. */
FORMULA(floor_div, F1(floor, DIV(x, y)))

static ir_value *truncate_div(ir_builder *b, const ir_op *op) {
    ir_value *quotient = DIV(op->in[0], op->in[1]);
    return SELECT(BELOW(quotient, 0), F1(ceil, quotient), F1(floor, quotient));
}

FORMULA(truncate_mod, MUL(F1(sign, x), F2(floor_mod, F1(abs, x), F1(abs, y))))
FORMULA(clip, F2(maximum, F2(minimum, x, op->in[2]), y))
FORMULA(nearly_equal, BELOW(F1(abs, SUB(x, y)), ATTR_OF(op, float, "tolerance")))

/* LiteRT's arithmetic gives the largest float where it should give infinity. */
#define INFINITE NUM(x->op ? FLT_MAX : INFINITY)
FORMULA(is_nan, F2(not_equal, x, x))
FORMULA(is_inf, F2(greater_equal, F1(abs, x), INFINITE))
FORMULA(is_finite, F2(less, F1(abs, x), INFINITE))

/* ---- Exponentials and logarithms ---- */

FORMULA(exp_minus_one, MUL(F1(tanh, MUL(x, NUM(0.5))), ADD(F1(exp, x), NUM(1))))

/* What the logarithm of `sum`, which is 1 + x, loses to the rounding of that sum. */
static ir_value *lost_in(ir_builder *b, const ir_op *op, ir_value *sum, ir_value *x) {
    return DIV(SUB(x, SUB(sum, NUM(1))), sum);
}

static ir_value *log_of_one_plus(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *near = CLIP(x, -0.5, 1);
    return ADD(F1(log, ADD(x, NUM(1))), lost_in(b, op, ADD(near, NUM(1)), near));
}

static ir_value *hyperbolic_cosine(ir_builder *b, const ir_op *op) {
    ir_value *half = F1(exp, SUB(F1(abs, op->in[0]), NUM(M_LN2)));
    return ADD(half, DIV(NUM(0.25), half));
}

FORMULA(hyperbolic_sine, MUL(F1(tanh, x), F1(cosh, x)))

/* Past this, 1 is lost beside the square. */
static const double LARGE = 1e4;

static ir_value *inverse_sinh(ir_builder *b, const ir_op *op) {
    ir_value *size = F1(abs, op->in[0]), *square = F1(square, size);
    ir_value *rest = DIV(square, ADD(F1(sqrt, ADD(square, NUM(1))), NUM(1)));
    return MUL(F1(sign, op->in[0]), SELECT(ABOVE(size, LARGE), ADD(F1(log, size), NUM(M_LN2)),
                                           F1(log1p, ADD(size, rest))));
}

static ir_value *inverse_cosh(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *excess = SUB(x, NUM(1));
    ir_value *root = MUL(F1(sqrt, excess), F1(sqrt, ADD(x, NUM(1))));
    return SELECT(ABOVE(x, LARGE), ADD(F1(log, x), NUM(M_LN2)), F1(log1p, ADD(excess, root)));
}

FORMULA(inverse_tanh, MUL(SUB(F1(log1p, x), F1(log1p, F1(neg, x))), NUM(0.5)))

/* ---- Angles ---- */

#define OTHER_SIDE(x) F1(sqrt, MUL(SUB(NUM(1), x), ADD(x, NUM(1))))
FORMULA(tangent, DIV(F1(sin, x), F1(cos, x)))
FORMULA(inverse_sine, F2(atan2, x, OTHER_SIDE(x)))
FORMULA(inverse_cosine, F2(atan2, OTHER_SIDE(x), x))
FORMULA(inverse_tangent, F2(atan2, x, NUM(1)))

/* ---- The error function ---- */

static ir_value *polynomial(ir_builder *b, const ir_op *op, ir_value *x, const double *terms,
                            int count) {
    ir_value *sum = NUM(terms[count - 1]);
    for (int i = count - 2; i >= 0; i--) sum = ADD(MUL(x, sum), NUM(terms[i]));
    return sum;
}

/* erfc(|x|) = t exp(p(t) - x * x) for t = 2 / (2 + |x|), to within 1.2e-7 of its size. */
static ir_value *error_tail(ir_builder *b, const ir_op *op) {
    static const double terms[] = {-1.26551223, 1.00002368,  0.37409196, 0.09678418,  -0.18628806,
                                   0.27886807,  -1.13520398, 1.48851587, -0.82215223, 0.17087277};
    ir_value *x = op->in[0], *t = DIV(NUM(2), ADD(F1(abs, x), NUM(2)));
    return MUL(t, F1(exp, SUB(polynomial(b, op, t, terms, COUNT_OF(terms)), F1(square, x))));
}

static ir_value *error_complement(ir_builder *b, const ir_op *op) {
    ir_value *tail = error_tail(b, op);
    return SELECT(BELOW(op->in[0], 0), SUB(NUM(2), tail), tail);
}

static ir_value *error_function(ir_builder *b, const ir_op *op) {
    static const double series[] = {M_2_SQRTPI, -M_2_SQRTPI / 3, M_2_SQRTPI / 10, -M_2_SQRTPI / 42,
                                    M_2_SQRTPI / 216};
    ir_value *x = op->in[0], *square = F1(square, x);
    return SELECT(BELOW(square, 0.16), MUL(x, polynomial(b, op, square, series, COUNT_OF(series))),
                  MUL(F1(sign, x), SUB(NUM(1), error_tail(b, op))));
}

/* ---- The gamma function ---- */

/* Stirling's series, at a number raised until that is exact; below zero, by reflection. */
static ir_value *log_gamma(ir_builder *b, const ir_op *op) {
    enum { RAISED_BY = 3 };
    static const double series[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680};
    ir_value *x = op->in[0], *size = F1(abs, x), *z = ADD(size, NUM(RAISED_BY)),
             *inverse = DIV(NUM(1), z);
    ir_value *y = ADD(MUL(SUB(z, NUM(0.5)), SUB(F1(log, z), NUM(1))), NUM((log(2 * M_PI) - 1) / 2));
    y = ADD(y, MUL(inverse, polynomial(b, op, F1(square, inverse), series, COUNT_OF(series))));
    for (int i = 0; i < RAISED_BY; i++) y = SUB(y, F1(log, ADD(size, NUM(i))));
    ir_value *sine = F1(sin, MUL(F1(abs, SUB(x, F1(round, x))), NUM(M_PI)));
    return SELECT(BELOW(x, 0), SUB(SUB(NUM(log(M_PI)), F1(log, MUL(size, sine))), y), y);
}

/* ---- Activations, and their gradients ---- */

FORMULA(swish, MUL(x, F1(sigmoid, y)))
FORMULA(hard_sigmoid, MUL(F1(relu6, ADD(x, NUM(3))), NUM(1.0 / 6)))
FORMULA(prelu, ADD(F1(relu, x), MUL(F2(minimum, x, NUM(0)), y)))
FORMULA(softsign, DIV(x, ADD(F1(abs, x), NUM(1))))

static ir_value *selu(ir_builder *b, const ir_op *op) {
    leaky_relu_attrs below = {SELU_SCALED_ALPHA / SELU_SCALE};
    return MUL(IR_BUILD(b, &op_leaky_relu, &below, F1(elu, op->in[0])), NUM(SELU_SCALE));
}

static ir_value *softplus(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *small = F1(exp, F1(neg, F1(abs, x))), *sum = ADD(small, NUM(1));
    return ADD(F1(relu, x), ADD(F1(log, sum), lost_in(b, op, sum, small)));
}

FORMULA(relu_grad, SELECT(ABOVE(y, 0), x, NUM(0)))
FORMULA(relu6_grad, SELECT(F2(logical_and, ABOVE(y, 0), BELOW(y, 6)), x, NUM(0)))
FORMULA(leaky_relu_grad, SELECT(ABOVE(y, 0), x, MUL(x, NUM(ATTR_OF(op, float, "alpha")))))
FORMULA(elu_grad, MUL(x, ADD(F2(minimum, y, NUM(0)), NUM(1))))
FORMULA(selu_grad, MUL(x, SELECT(BELOW(y, 0), ADD(y, NUM(SELU_SCALED_ALPHA)), NUM(SELU_SCALE))))
FORMULA(softplus_grad, MUL(x, F1(sigmoid, y)))
FORMULA(softsign_grad, DIV(x, F1(square, ADD(F1(abs, y), NUM(1)))))
FORMULA(sigmoid_grad, MUL(MUL(SUB(NUM(1), x), x), y))
FORMULA(tanh_grad, MUL(SUB(NUM(1), F1(square, x)), y))
FORMULA(sqrt_grad, DIV(MUL(y, NUM(0.5)), x))
FORMULA(rsqrt_grad, MUL(MUL(MUL(y, NUM(-0.5)), x), F1(square, x)))
FORMULA(reciprocal_grad, MUL(F1(neg, y), F1(square, x)))

#define AS(name, function) \
    { &op_##name, DTYPE(F32), .rewrite = function }
#define OWN(name) AS(name, name)

/* clang-format off */
static const lower_rule rules[] = {
    OWN(reciprocal), OWN(rsqrt),
    OWN(div_no_nan), OWN(mul_no_nan), OWN(xdivy), OWN(xlogy), OWN(xlog1py),
    OWN(floor_div), OWN(truncate_div), OWN(truncate_mod),
    OWN(is_nan), OWN(is_inf), OWN(is_finite),
    AS(approximate_equal, nearly_equal),
    {&op_clip_by_value, .rewrite = clip},
    AS(expm1, exp_minus_one), AS(log1p, log_of_one_plus),
    AS(sinh, hyperbolic_sine), AS(cosh, hyperbolic_cosine),
    AS(asinh, inverse_sinh), AS(acosh, inverse_cosh), AS(atanh, inverse_tanh),
    AS(tan, tangent), AS(asin, inverse_sine), AS(acos, inverse_cosine), AS(atan, inverse_tangent),
    AS(erf, error_function), AS(erfc, error_complement), AS(lgamma, log_gamma),
    OWN(swish), OWN(hard_sigmoid), OWN(prelu), OWN(softsign), OWN(selu), OWN(softplus),
    OWN(relu_grad), OWN(relu6_grad), OWN(leaky_relu_grad), OWN(elu_grad), OWN(selu_grad),
    OWN(softplus_grad), OWN(softsign_grad), OWN(sigmoid_grad), OWN(tanh_grad), OWN(sqrt_grad),
    OWN(rsqrt_grad), OWN(reciprocal_grad),
};
/* clang-format on */

LOWER_FAMILY(formulas, rules);
