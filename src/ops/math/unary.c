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

#define SQUARE_PLUS(x, number) PLUS(MAKE(square, x), NUMBER(number))
#define ONE_MINUS_SQUARE(x) MINUS(NUMBER(1), MAKE(square, x))
#define ERF_SLOPE(sign) TIMES(MAKE(exp, MAKE(neg, MAKE(square, x))), NUMBER((sign)*M_2_SQRTPI))

SLOPED_UNARY(abs, "Abs", DTYPES_FLOAT | DTYPES_SIGNED,
             REALS(fabs(x)) INTS(x < 0 ? wrapping_negate(x) : x), TIMES(d, MAKE(sign, x)));
SLOPED_UNARY(neg, "Neg", DTYPES_NEGATABLE, NUMBERS(-x), MAKE(neg, d),
             .contents = elementwise_contents);
UNARY(sign, "Sign", DTYPES_NEGATABLE,
      INTS((x > 0) - (x < 0)) REALS(isnan(x) ? x : (x > 0) - (x < 0))
          COMPLEXES(x == 0 ? 0 : x / fabs(x)),
      .grad = grad_stop);
SLOPED_UNARY(square, "Square", DTYPES_NUMBER, NUMBERS((x * x)), TIMES(d, TIMES(x, NUMBER(2))));
SLOPED_UNARY(reciprocal, "Reciprocal", DTYPES_INEXACT, INEXACT(1 / x),
             MAKE(neg, TIMES(d, MAKE(square, out))));
SLOPED_UNARY(sqrt, "Sqrt", DTYPES_INEXACT, INEXACT(sqrt(x)), OVER(TIMES(d, NUMBER(0.5)), out));
SLOPED_UNARY(rsqrt, "Rsqrt", DTYPES_INEXACT, INEXACT(1 / sqrt(x)),
             TIMES(TIMES(TIMES(d, out), NUMBER(-0.5)), MAKE(square, out)));

UNARY(floor, "Floor", DTYPES_FLOAT, REALS(floor(x)), .grad = grad_stop);
UNARY(ceil, "Ceil", DTYPES_FLOAT, REALS(ceil(x)), .grad = grad_stop);
UNARY(round, "Round", DTYPES_FLOAT | DTYPES_INDEX, REALS(rint(x)) INTS(x), .grad = grad_stop);

SLOPED_UNARY(exp, "Exp", DTYPES_INEXACT, INEXACT(exp(x)), TIMES(d, out));
SLOPED_UNARY(expm1, "Expm1", DTYPES_INEXACT, REALS(expm1(x)) COMPLEXES(complex_expm1(x)),
             TIMES(d, MAKE(exp, x)));
SLOPED_UNARY(log, "Log", DTYPES_INEXACT, INEXACT(log(x)), OVER(d, x));
SLOPED_UNARY(log1p, "Log1p", DTYPES_INEXACT, REALS(log1p(x)) COMPLEXES(complex_log1p(x)),
             OVER(d, PLUS(x, NUMBER(1))));
SLOPED_UNARY(sigmoid, "Sigmoid", DTYPES_INEXACT, INEXACT(1 / (1 + exp(-x))),
             TIMES(TIMES(d, out), MINUS(NUMBER(1), out)));
SLOPED_UNARY(erf, "Erf", DTYPES_FLOAT, REALS(erf(x)), TIMES(d, ERF_SLOPE(1)));
SLOPED_UNARY(erfc, "Erfc", DTYPES_FLOAT, REALS(erfc(x)), TIMES(d, ERF_SLOPE(-1)));

SLOPED_UNARY(sin, "Sin", DTYPES_INEXACT, INEXACT(sin(x)), TIMES(d, MAKE(cos, x)));
SLOPED_UNARY(cos, "Cos", DTYPES_INEXACT, INEXACT(cos(x)), MAKE(neg, TIMES(d, MAKE(sin, x))));
SLOPED_UNARY(tan, "Tan", DTYPES_INEXACT, INEXACT(tan(x)), TIMES(d, SQUARE_PLUS(out, 1)));
SLOPED_UNARY(asin, "Asin", DTYPES_INEXACT, INEXACT(asin(x)),
             TIMES(d, MAKE(rsqrt, ONE_MINUS_SQUARE(x))));
SLOPED_UNARY(acos, "Acos", DTYPES_INEXACT, INEXACT(acos(x)),
             MAKE(neg, TIMES(d, MAKE(rsqrt, ONE_MINUS_SQUARE(x)))));
SLOPED_UNARY(atan, "Atan", DTYPES_INEXACT, INEXACT(atan(x)), OVER(d, SQUARE_PLUS(x, 1)));
SLOPED_UNARY(sinh, "Sinh", DTYPES_INEXACT, INEXACT(sinh(x)), TIMES(d, MAKE(cosh, x)));
SLOPED_UNARY(cosh, "Cosh", DTYPES_INEXACT, INEXACT(cosh(x)), TIMES(d, MAKE(sinh, x)));
SLOPED_UNARY(tanh, "Tanh", DTYPES_INEXACT, INEXACT(tanh(x)), TIMES(d, ONE_MINUS_SQUARE(out)));
SLOPED_UNARY(asinh, "Asinh", DTYPES_INEXACT, INEXACT(asinh(x)), OVER(d, MAKE(cosh, out)));
SLOPED_UNARY(acosh, "Acosh", DTYPES_INEXACT, INEXACT(acosh(x)), OVER(d, MAKE(sinh, out)));
SLOPED_UNARY(atanh, "Atanh", DTYPES_INEXACT, INEXACT(atanh(x)), OVER(d, ONE_MINUS_SQUARE(x)));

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
