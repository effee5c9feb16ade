/* Elementary functions of one operand. */
#include <tgmath.h>

#include "ops/math/elementwise.h"

#define DTYPES_NEGATABLE (DTYPES_INEXACT | DTYPES_SIGNED)

/* These two keep their precision near zero, where cexp(z) - 1 and clog(1 + z) lose it. */
static double complex complex_expm1(double complex z) {
    double a = creal(z), b = cimag(z), half_sine = sin(b / 2);
    return CMPLX(expm1(a) * cos(b) - 2 * half_sine * half_sine, exp(a) * sin(b));
}

static double complex complex_log1p(double complex z) {
    double a = creal(z), b = cimag(z);
    if (fabs(z) > 0.5) return log(1 + z);
    return CMPLX(log1p(a * (2 + a) + b * b) / 2, atan2(b, 1 + a));
}

static uint64_t low_bits(uint64_t x, tufa_dtype dtype) {
    return x & UINT64_MAX >> (64 - 8 * dtype_size(dtype));
}

UNARY(abs, "Abs", DTYPES_FLOAT | DTYPES_SIGNED,
      REALS(fabs(x)) INTS(x < 0 ? wrapping_negate(x) : x));
UNARY(neg, "Neg", DTYPES_NEGATABLE, NUMBERS(-x), .contents = elementwise_contents);
UNARY(sign, "Sign", DTYPES_NEGATABLE,
      INTS((x > 0) - (x < 0)) REALS(isnan(x) ? x : (x > 0) - (x < 0))
          COMPLEXES(x == 0 ? 0 : x / fabs(x)));
UNARY(square, "Square", DTYPES_NUMBER, NUMBERS((x * x)));
UNARY(reciprocal, "Reciprocal", DTYPES_INEXACT, INEXACT(1 / x), .aliases = "Inv");
UNARY(sqrt, "Sqrt", DTYPES_INEXACT, INEXACT(sqrt(x)));
UNARY(rsqrt, "Rsqrt", DTYPES_INEXACT, INEXACT(1 / sqrt(x)));

UNARY(floor, "Floor", DTYPES_FLOAT, REALS(floor(x)));
UNARY(ceil, "Ceil", DTYPES_FLOAT, REALS(ceil(x)));
UNARY(round, "Round", DTYPES_FLOAT | DTYPES_INDEX, REALS(rint(x)) INTS(x), .aliases = "Rint");

UNARY(exp, "Exp", DTYPES_INEXACT, INEXACT(exp(x)));
UNARY(expm1, "Expm1", DTYPES_INEXACT, REALS(expm1(x)) COMPLEXES(complex_expm1(x)));
UNARY(log, "Log", DTYPES_INEXACT, INEXACT(log(x)));
UNARY(log1p, "Log1p", DTYPES_INEXACT, REALS(log1p(x)) COMPLEXES(complex_log1p(x)));
UNARY(sigmoid, "Sigmoid", DTYPES_INEXACT, INEXACT(1 / (1 + exp(-x))));
UNARY(erf, "Erf", DTYPES_FLOAT, REALS(erf(x)));
UNARY(erfc, "Erfc", DTYPES_FLOAT, REALS(erfc(x)));

UNARY(sin, "Sin", DTYPES_INEXACT, INEXACT(sin(x)));
UNARY(cos, "Cos", DTYPES_INEXACT, INEXACT(cos(x)));
UNARY(tan, "Tan", DTYPES_INEXACT, INEXACT(tan(x)));
UNARY(asin, "Asin", DTYPES_INEXACT, INEXACT(asin(x)));
UNARY(acos, "Acos", DTYPES_INEXACT, INEXACT(acos(x)));
UNARY(atan, "Atan", DTYPES_INEXACT, INEXACT(atan(x)));
UNARY(sinh, "Sinh", DTYPES_INEXACT, INEXACT(sinh(x)));
UNARY(cosh, "Cosh", DTYPES_INEXACT, INEXACT(cosh(x)));
UNARY(tanh, "Tanh", DTYPES_INEXACT, INEXACT(tanh(x)));
UNARY(asinh, "Asinh", DTYPES_INEXACT, INEXACT(asinh(x)));
UNARY(acosh, "Acosh", DTYPES_INEXACT, INEXACT(acosh(x)));
UNARY(atanh, "Atanh", DTYPES_INEXACT, INEXACT(atanh(x)));

#define FLOAT_TEST(id, name, test) \
    ELEMENTWISE(id, name, 0, REALS(test), TAKES_1(DTYPES_FLOAT, "x"), GIVES_DTYPE("y", BOOL))

FLOAT_TEST(is_nan, "IsNan", isnan(x));
FLOAT_TEST(is_inf, "IsInf", isinf(x));
FLOAT_TEST(is_finite, "IsFinite", isfinite(x));

UNARY(logical_not, "LogicalNot", DTYPE(BOOL), BITS(!x));
UNARY(invert, "Invert", DTYPES_INTEGER, BITS(~x));
ELEMENTWISE(population_count, "PopulationCount", 0,
            BITS(__builtin_popcountll(low_bits(x, lanes->dtype))), TAKES_1(DTYPES_INTEGER, "x"),
            GIVES_DTYPE("y", U8));
