/* Inverse error functions, Bessel functions and the named integrals of tf.math.special. Each is
 * computed from its series or integral to the precision of a double, with no fitted tables. */
#include <float.h>

#include "ops/math/elementwise.h"

#define EULER_GAMMA 0.57721566490153286061

enum { NEWTON_STEPS = 6 };

static double erf_slope(double x) { return M_2_SQRTPI * exp(-x * x); }

/* For q up to 1/2. Newton's method runs on the logarithm, which is nearly a parabola. */
static double inverse_erfc(double q) {
    if (!(q > 0)) return q == 0 ? INFINITY : NAN;
    double x = sqrt(-log(q * sqrt(1 - M_PI * log(q))) + 0.25);
    for (int i = 0; i < NEWTON_STEPS && erfc(x) > 0; i++)
        x += log(erfc(x) / q) * erfc(x) / erf_slope(x);
    return x;
}

static double inverse_erf(double y) {
    if (fabs(y) > 0.5) return copysign(inverse_erfc(1 - fabs(y)), y);
    double x = 0;
    for (int i = 0; i < NEWTON_STEPS; i++) x -= (erf(x) - y) / erf_slope(x);
    return x;
}

static double normal_quantile(double p) {
    return M_SQRT2 * (p < 0.25 ? -inverse_erfc(2 * p) : inverse_erf(2 * p - 1));
}

SLOPED_UNARY(erfinv, "Erfinv", DTYPES_FLOAT, REALS(inverse_erf(x)),
             TIMES(d, OVER(MAKE(exp, MAKE(square, out)), NUMBER(M_2_SQRTPI))));
SLOPED_UNARY(ndtri, "Ndtri", DTYPES_FLOAT, REALS(normal_quantile(x)),
             TIMES(TIMES(d, NUMBER(sqrt(2 * M_PI))),
                   MAKE(exp, TIMES(MAKE(square, out), NUMBER(0.5)))));

static bool adds_to(double term, double sum) { return fabs(term) > fabs(sum) * DBL_EPSILON; }

/* I(order, x) / exp(|x|), for orders 0 and 1. */
static double scaled_bessel_i(int order, double x) {
    double size = fabs(x), sum = 0;
    bool asymptotic = size > 25;
    double term = asymptotic ? 1 / sqrt(2 * M_PI * size) : exp(-size) * (order ? size / 2 : 1);
    for (int k = 1; adds_to(term, sum); k++) {
        sum += term;
        term *= asymptotic ? ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size)
                           : size * size / (4 * k * (k + order));
    }
    return isnan(x) ? x : copysign(sum, order ? x : 1);
}

/* K(order, x) * exp(x), as the integral of exp(x - x cosh t) cosh(order t) from zero up. The
 * integrand is so smooth that the trapezoid rule converges geometrically. */
static double scaled_bessel_k(int order, double x) {
    if (!(x > 0)) return x == 0 ? INFINITY : NAN;
    if (isinf(x)) return 0;
    double step = fmin(0.2, 0.5 / sqrt(x)), sum = 0, term = 0.5;
    for (int k = 1; adds_to(term, sum); k++) {
        double half = sinh(k * step / 2);
        sum += term;
        term = exp(-2 * x * half * half) * cosh(order * k * step);
    }
    return sum * step;
}

#define SPECIAL(id, name, formula, slope) \
    SLOPED_UNARY(id, name, DTYPES_FLOAT, REALS(formula), TIMES(d, slope))
/* A slope whose formula has only a limit at one point. */
#define EXCEPT(point, limit, slope) \
    MAKE(select_v2, MAKE(equal, x, NUMBER(point)), NUMBER(limit), slope)
#define ORDER_ONE(of_order_zero) MINUS(of_order_zero, OVER(out, x))
#define FRESNEL_PHASE TIMES(MAKE(square, x), NUMBER(M_PI_2))

SPECIAL(bessel_i0, "BesselI0", scaled_bessel_i(0, x) * exp(fabs(x)), MAKE(bessel_i1, x));
SPECIAL(bessel_i1, "BesselI1", scaled_bessel_i(1, x) * exp(fabs(x)),
        EXCEPT(0, 0.5, ORDER_ONE(MAKE(bessel_i0, x))));
SPECIAL(bessel_i0e, "BesselI0e", scaled_bessel_i(0, x),
        MINUS(MAKE(bessel_i1e, x), TIMES(MAKE(sign, x), out)));
SPECIAL(bessel_i1e, "BesselI1e", scaled_bessel_i(1, x),
        EXCEPT(0, 0.5, ORDER_ONE(MINUS(MAKE(bessel_i0e, x), TIMES(MAKE(sign, x), out)))));
SPECIAL(bessel_k0, "BesselK0", scaled_bessel_k(0, x) * exp(-x), MAKE(neg, MAKE(bessel_k1, x)));
SPECIAL(bessel_k1, "BesselK1", scaled_bessel_k(1, x) * exp(-x),
        ORDER_ONE(MAKE(neg, MAKE(bessel_k0, x))));
SPECIAL(bessel_k0e, "BesselK0e", scaled_bessel_k(0, x), MINUS(out, MAKE(bessel_k1e, x)));
SPECIAL(bessel_k1e, "BesselK1e", scaled_bessel_k(1, x), ORDER_ONE(MINUS(out, MAKE(bessel_k0e, x))));
SPECIAL(bessel_j0, "BesselJ0", j0(x), MAKE(neg, MAKE(bessel_j1, x)));
SPECIAL(bessel_j1, "BesselJ1", j1(x), EXCEPT(0, 0.5, ORDER_ONE(MAKE(bessel_j0, x))));
SPECIAL(bessel_y0, "BesselY0", y0(x), MAKE(neg, MAKE(bessel_y1, x)));
SPECIAL(bessel_y1, "BesselY1", y1(x), ORDER_ONE(MAKE(bessel_y0, x)));

static double dawson(double x) {
    bool asymptotic = fabs(x) > 6.5;
    double term = asymptotic ? 0.5 / x : x * exp(-x * x), sum = 0;
    for (int n = 1; adds_to(term, sum); n++) {
        sum += term;
        term *= asymptotic ? (n - 0.5) / (x * x) : x * x * (2 * n - 1) / (n * (2 * n + 1));
    }
    return isnan(x) ? x : sum;
}

static double exponential_integral(double x) {
    bool asymptotic = x > 45;
    double term = asymptotic ? 1 / x : x, sum = 0;
    if (!(x >= 0)) return NAN;
    for (int n = 1; adds_to(term, sum); n++) {
        sum += term;
        term *= asymptotic ? n / x : x * n / ((n + 1) * (n + 1));
    }
    return asymptotic ? sum * exp(x) : sum + EULER_GAMMA + log(x);
}

/* The cosine integral plus i times the sine integral: a series near zero, and beyond that the
 * continued fraction of erfc. */
static double complex fresnel(double x) {
    double complex phase = I * (M_PI_2 * x * x), sum = 0;
    if (fabs(x) < 2) {
        double complex power = x;
        for (int n = 0; n < 48; n++) {
            sum += power / (2 * n + 1);
            power *= phase / (n + 1);
        }
        return sum;
    }
    double complex limit = (1 + I) * copysign(0.5, x), z = (1 - I) * fabs(x) / M_2_SQRTPI;
    if (fabs(x) > 1 / DBL_EPSILON) return limit;
    for (int n = 80; n > 0; n--) sum = 0.5 * n / (z + sum);
    return limit * (1 - cexp(phase) * (M_2_SQRTPI / 2) / (z + sum));
}

/* For z from -1 up to 1/2. It maps negative z into the range where the series is quick. */
static double dilogarithm(double z) {
    double w = z < 0 ? z / (z - 1) : z, power = w, sum = 0;
    for (int n = 1; adds_to(power, sum); n++, power *= w) sum += power / (n * n);
    return z < 0 ? -sum - log1p(-z) * log1p(-z) / 2 : sum;
}

/* The dilogarithm of 1 - x. */
static double spence(double x) {
    const double at_zero = M_PI * M_PI / 6;
    if (!(x > 0)) return x == 0 ? at_zero : NAN;
    if (x < 0.5) return at_zero - log(x) * log1p(-x) - dilogarithm(x);
    if (x <= 2) return dilogarithm(1 - x);
    return -at_zero - log(x - 1) * log(x - 1) / 2 - dilogarithm(1 / (1 - x));
}

SPECIAL(dawsn, "Dawsn", dawson(x), MINUS(NUMBER(1), TIMES(PLUS(x, x), out)));
SPECIAL(expint, "Expint", exponential_integral(x), OVER(MAKE(exp, x), x));
SPECIAL(fresnel_cos, "FresnelCos", creal(fresnel(x)), MAKE(cos, FRESNEL_PHASE));
SPECIAL(fresnel_sin, "FresnelSin", cimag(fresnel(x)), MAKE(sin, FRESNEL_PHASE));
SPECIAL(spence, "Spence", spence(x), EXCEPT(1, -1, OVER(MAKE(log, x), MINUS(NUMBER(1), x))));
