/* Activation functions, and the ops that TensorFlow's gradients of elementwise ops are made of. */
#include "ops/math/activation.h"

#include "ops/math/elementwise.h"

#define LEAKY_ATTRS .attrs = OP_ATTRS(leaky_relu_attrs, OP_ATTR(leaky_relu_attrs, alpha, 0.2f))
#define ALPHA_OF(source) (((const leaky_relu_attrs *)(source)->attrs)->alpha)
#define ALPHA ALPHA_OF(lanes)

#define ACTIVATION_ROW(id, name, dtypes, formulas, ...)                                   \
    ELEMENTWISE(id, name, 0, formulas, TAKES_1(dtypes, "features"), GIVES("activations"), \
                __VA_ARGS__)
#define ACTIVATION(id, name, dtypes, formulas, dx, ...) \
    SLOPES(id, dx) ACTIVATION_ROW(id, name, dtypes, formulas, .grad = id##_slopes, __VA_ARGS__)

/* These rules fuse with their neighbours, as TensorFlow's own gradient ops below would not. */
#define POSITIVE(x) MAKE(greater, x, NUMBER(0))
#define ELU_SLOPE(below, above) \
    MAKE(select_v2, MAKE(less, out, NUMBER(0)), PLUS(out, NUMBER(below)), NUMBER(above))

ACTIVATION(relu, "Relu", DTYPES_REAL, INTS(int_max(x, 0)) UINTS(x) REALS(x < 0 ? 0 : x),
           WHERE(POSITIVE(out), d));
ACTIVATION(relu6, "Relu6", DTYPES_REAL,
           INTS(int_clamp(x, 0, 6)) UINTS(x > 6 ? 6 : x) REALS(real_min(real_max(x, 0), 6)),
           WHERE(MAKE(logical_and, POSITIVE(out), MAKE(less, out, NUMBER(6))), d));
ACTIVATION(leaky_relu, "LeakyRelu", DTYPES_FLOAT, REALS(x > 0 ? x : ALPHA * x),
           MAKE(select_v2, POSITIVE(x), d, TIMES(d, NUMBER(ALPHA_OF(g->op)))), LEAKY_ATTRS);
ACTIVATION(elu, "Elu", DTYPES_FLOAT, REALS(x < 0 ? expm1(x) : x), TIMES(d, ELU_SLOPE(1, 1)));
ACTIVATION(selu, "Selu", DTYPES_FLOAT, REALS(x < 0 ? SELU_SCALED_ALPHA * expm1(x) : SELU_SCALE * x),
           TIMES(d, ELU_SLOPE(SELU_SCALED_ALPHA, SELU_SCALE)));
ACTIVATION(softplus, "Softplus", DTYPES_FLOAT, REALS(real_max(x, 0) + log1p(exp(-fabs(x)))),
           TIMES(d, MAKE(sigmoid, x)));
ACTIVATION(softsign, "Softsign", DTYPES_FLOAT, REALS(x / (1 + fabs(x))),
           OVER(d, MAKE(square, PLUS(MAKE(abs, x), NUMBER(1)))));

/* What recognise-activations makes of their spelled-out forms. */
ACTIVATION_ROW(gelu, "_Gelu", DTYPE(F32), REALS(x / 2 * erfc(-x * M_SQRT1_2)));
ACTIVATION_ROW(gelu_tanh, "_GeluTanh", DTYPE(F32),
               REALS(x / (1 + exp(-M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)))));
ACTIVATION_ROW(hard_sigmoid, "_HardSigmoid", DTYPE(F32),
               REALS(real_min(real_max(x + 3, 0), 6) / 6));
ACTIVATION_ROW(hard_swish, "_HardSwish", DTYPE(F32), REALS(x *real_min(real_max(x + 3, 0), 6) / 6));
BINARY(swish, "_Swish", DTYPE(F32), 0, REALS(x / (1 + exp(-y))));
BINARY(prelu, "_PRelu", DTYPE(F32), 0, REALS(x > 0 ? x : x * y));

/* x is the incoming gradient, and y the activation's input or output, as `seen` says. */
#define BACKPROP(id, name, dtypes, seen, formulas, ...)                                        \
    ELEMENTWISE(id, name, 0, formulas, TAKES_2(dtypes, "gradients", seen), GIVES("backprops"), \
                .shape = elementwise_equal_shapes, __VA_ARGS__)

/* Of a function that is made of straight pieces; and of one that is exponential below zero. */
SLOPES(pieces, IR_BUILD(g->b, g->op->def, g->op->attrs, d, y), MAKE(zeros_like, y))
SLOPES(exponential, IR_BUILD(g->b, g->op->def, NULL, d, y),
       WHERE(MAKE(less, y, NUMBER(0)), TIMES(d, x)))
SLOPES(softplus_grad, MAKE(softplus_grad, d, y), TIMES(TIMES(d, out), MAKE(sigmoid, MAKE(neg, y))))

BACKPROP(relu_grad, "ReluGrad", DTYPES_REAL, "features", ORDERED((y > 0) * x),
         .grad = pieces_slopes);
BACKPROP(relu6_grad, "Relu6Grad", DTYPES_REAL, "features", ORDERED((y > 0 && y < 6) * x),
         .grad = pieces_slopes);
BACKPROP(leaky_relu_grad, "LeakyReluGrad", DTYPES_FLOAT, "features", REALS(y > 0 ? x : ALPHA * x),
         LEAKY_ATTRS, .grad = pieces_slopes);
BACKPROP(elu_grad, "EluGrad", DTYPES_FLOAT, "outputs", REALS(y < 0 ? (y + 1) * x : x),
         .grad = exponential_slopes);
BACKPROP(selu_grad, "SeluGrad", DTYPES_FLOAT, "outputs",
         REALS((y < 0 ? y + SELU_SCALED_ALPHA : SELU_SCALE) * x), .grad = exponential_slopes);
BACKPROP(softplus_grad, "SoftplusGrad", DTYPES_FLOAT, "features", REALS(x / (1 + exp(-y))),
         .grad = softplus_grad_slopes);
BACKPROP(softsign_grad, "SoftsignGrad", DTYPES_FLOAT, "features",
         REALS(x / (1 + fabs(y)) / (1 + fabs(y))));

/* x is the function's output, and y the incoming gradient. */
#define DERIVATIVE(id, name, formulas, ...)                                            \
    ELEMENTWISE(id, name, 0, formulas, TAKES_2(DTYPES_INEXACT, "y", "dy"), GIVES("z"), \
                .shape = elementwise_equal_shapes, __VA_ARGS__)
/* The first two ops leave it to the graph to conjugate a complex x. */
#define CONJUGATING(formula) REALS(formula) COMPLEXES((x = conj(x), formula))

SLOPES(sigmoid_grad, TIMES(TIMES(d, y), MINUS(NUMBER(1), PLUS(x, x))), MAKE(sigmoid_grad, x, d))
SLOPES(tanh_grad, TIMES(TIMES(d, y), TIMES(NUMBER(-2), x)), MAKE(tanh_grad, x, d))
SLOPES(sqrt_grad, OVER(CONJ(TIMES(d, out)), MAKE(neg, x)), MAKE(sqrt_grad, x, d))
SLOPES(rsqrt_grad, TIMES(CONJ(TIMES(d, y)), TIMES(NUMBER(-1.5), MAKE(square, x))),
       MAKE(rsqrt_grad, x, d))
SLOPES(reciprocal_grad, TIMES(CONJ(TIMES(d, y)), TIMES(NUMBER(-2), x)), MAKE(reciprocal_grad, x, d))
DERIVATIVE(sigmoid_grad, "SigmoidGrad", INEXACT((1 - x) * x * y), .grad = sigmoid_grad_slopes);
DERIVATIVE(tanh_grad, "TanhGrad", INEXACT((1 - x * x) * y), .grad = tanh_grad_slopes);
DERIVATIVE(sqrt_grad, "SqrtGrad", CONJUGATING(y / (2 * x)), .grad = sqrt_grad_slopes);
DERIVATIVE(rsqrt_grad, "RsqrtGrad", CONJUGATING(-0.5 * y * x * x * x), .grad = rsqrt_grad_slopes);
DERIVATIVE(reciprocal_grad, "ReciprocalGrad", CONJUGATING(-1 * y * x * x),
           .grad = reciprocal_grad_slopes);
