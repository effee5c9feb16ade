/* Activation functions, and the ops that TensorFlow's gradients of elementwise ops are made of. */
#include "ops/math/activation.h"

#include "ops/math/elementwise.h"

#define SELU_SCALE 1.0507009873554804934
#define SELU_SCALED_ALPHA 1.7580993408473768599

#define LEAKY_ATTRS .attrs = OP_ATTRS(leaky_relu_attrs, OP_ATTR(leaky_relu_attrs, alpha, 0.2f))
#define ALPHA (((const leaky_relu_attrs *)lanes->attrs)->alpha)

#define ACTIVATION(id, name, dtypes, formulas, ...)                                       \
    ELEMENTWISE(id, name, 0, formulas, TAKES_1(dtypes, "features"), GIVES("activations"), \
                __VA_ARGS__)

ACTIVATION(relu, "Relu", DTYPES_REAL, INTS(int_max(x, 0)) UINTS(x) REALS(x < 0 ? 0 : x));
ACTIVATION(relu6, "Relu6", DTYPES_REAL,
           INTS(int_clamp(x, 0, 6)) UINTS(x > 6 ? 6 : x) REALS(real_min(real_max(x, 0), 6)));
ACTIVATION(leaky_relu, "LeakyRelu", DTYPES_FLOAT, REALS(x > 0 ? x : ALPHA * x), LEAKY_ATTRS);
ACTIVATION(elu, "Elu", DTYPES_FLOAT, REALS(x < 0 ? expm1(x) : x));
ACTIVATION(selu, "Selu", DTYPES_FLOAT,
           REALS(x < 0 ? SELU_SCALED_ALPHA * expm1(x) : SELU_SCALE * x));
ACTIVATION(softplus, "Softplus", DTYPES_FLOAT, REALS(real_max(x, 0) + log1p(exp(-fabs(x)))));
ACTIVATION(softsign, "Softsign", DTYPES_FLOAT, REALS(x / (1 + fabs(x))));

/* What recognise-activations makes of their spelled-out forms. */
ACTIVATION(gelu, "_Gelu", DTYPE(F32), REALS(x / 2 * erfc(-x * M_SQRT1_2)));
ACTIVATION(gelu_tanh, "_GeluTanh", DTYPE(F32),
           REALS(x / (1 + exp(-M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)))));
ACTIVATION(hard_sigmoid, "_HardSigmoid", DTYPE(F32), REALS(real_min(real_max(x + 3, 0), 6) / 6));
ACTIVATION(hard_swish, "_HardSwish", DTYPE(F32), REALS(x *real_min(real_max(x + 3, 0), 6) / 6));
BINARY(swish, "_Swish", DTYPE(F32), 0, REALS(x / (1 + exp(-y))));
BINARY(prelu, "_PRelu", DTYPE(F32), 0, REALS(x > 0 ? x : x * y));

/* x is the incoming gradient, and y the activation's input or output, as `seen` says. */
#define BACKPROP(id, name, dtypes, seen, formulas, ...)                                        \
    ELEMENTWISE(id, name, 0, formulas, TAKES_2(dtypes, "gradients", seen), GIVES("backprops"), \
                .shape = elementwise_equal_shapes, __VA_ARGS__)

BACKPROP(relu_grad, "ReluGrad", DTYPES_REAL, "features", ORDERED((y > 0) * x));
BACKPROP(relu6_grad, "Relu6Grad", DTYPES_REAL, "features", ORDERED((y > 0 && y < 6) * x));
BACKPROP(leaky_relu_grad, "LeakyReluGrad", DTYPES_FLOAT, "features", REALS(y > 0 ? x : ALPHA * x),
         LEAKY_ATTRS);
BACKPROP(elu_grad, "EluGrad", DTYPES_FLOAT, "outputs", REALS(y < 0 ? (y + 1) * x : x));
BACKPROP(selu_grad, "SeluGrad", DTYPES_FLOAT, "outputs",
         REALS((y < 0 ? y + SELU_SCALED_ALPHA : SELU_SCALE) * x));
BACKPROP(softplus_grad, "SoftplusGrad", DTYPES_FLOAT, "features", REALS(x / (1 + exp(-y))));
BACKPROP(softsign_grad, "SoftsignGrad", DTYPES_FLOAT, "features",
         REALS(x / (1 + fabs(y)) / (1 + fabs(y))));

/* x is the function's output, and y the incoming gradient. */
#define DERIVATIVE(id, name, formulas, ...)                                            \
    ELEMENTWISE(id, name, 0, formulas, TAKES_2(DTYPES_INEXACT, "y", "dy"), GIVES("z"), \
                .shape = elementwise_equal_shapes, __VA_ARGS__)
/* The first two ops leave it to the graph to conjugate a complex x. */
#define CONJUGATING(formula) REALS(formula) COMPLEXES((x = conj(x), formula))

DERIVATIVE(sigmoid_grad, "SigmoidGrad", INEXACT((1 - x) * x * y));
DERIVATIVE(tanh_grad, "TanhGrad", INEXACT((1 - x * x) * y));
DERIVATIVE(sqrt_grad, "SqrtGrad", CONJUGATING(y / (2 * x)));
DERIVATIVE(rsqrt_grad, "RsqrtGrad", CONJUGATING(-0.5 * y * x * x * x));
DERIVATIVE(reciprocal_grad, "ReciprocalGrad", CONJUGATING(-1 * y * x * x), .aliases = "InvGrad");
