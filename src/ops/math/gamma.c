/* The gamma function and its relatives. */
#include <float.h>

#include "ops/math/elementwise.h"

/* Sums and continued fractions need about sqrt(a) terms. One that has not settled gives NaN. */
enum { MOST_TERMS = 100000 };

/* B(2), B(4) and so on, for the asymptotic series, which reach full precision from here up. */
static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                   5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
enum { ASYMPTOTIC_FROM = 16 };

/* Plain lgamma writes a global. */
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

static double digamma(double x) {
    double sum = 0;
    if (x <= 0) {
        if (x == floor(x)) return NAN;
        sum = -M_PI / tan(M_PI * (x - rint(x)));
        x = 1 - x;
    }
    for (int i = 0; i < ASYMPTOTIC_FROM; i++) sum -= 1 / (x + i);
    x += ASYMPTOTIC_FROM;
    double power = 1;
    for (int k = 1; k <= (int)COUNT_OF(bernoulli); k++) {
        power /= x * x;
        sum -= bernoulli[k - 1] / (2 * k) * power;
    }
    return sum + log(x) - 0.5 / x;
}

/* The sum of (q + i)^-s: the first terms one by one, and the rest by Euler and Maclaurin. */
static double hurwitz_zeta(double s, double q) {
    if (s == 1) return INFINITY;
    if (!(s > 1) || !(q > -MOST_TERMS)) return NAN;
    if (q <= 0 && q == floor(q)) return fmod(s, 2) == 0 ? INFINITY : NAN;
    int terms = ASYMPTOTIC_FROM + (q < 0 ? (int)-q : 0);
    double sum = 0;
    for (int i = 0; i < terms; i++) sum += pow(q + i, -s);
    q += terms;
    double power = pow(q, -s), term = power * s / (2 * q);
    if (power == 0) return sum;
    sum += power * (q / (s - 1) + 0.5);
    for (int k = 1; k <= (int)COUNT_OF(bernoulli); k++) {
        sum += bernoulli[k - 1] * term;
        term *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * q * q);
    }
    return sum;
}

static double polygamma(double order, double x) {
    if (order < 0 || order != floor(order)) return NAN;
    if (order == 0) return digamma(x);
    return (fmod(order, 2) ? 1 : -1) * tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

/* b0 + a1 / (b1 + a2 / (b2 + ...)), a level at a time, by Lentz's method. */
typedef struct {
    double value, c, d;
} fraction;

static double nonzero(double x) { return x == 0 ? 1e-300 : x; }
static fraction fraction_start(double b0) { return (fraction){nonzero(b0), nonzero(b0), 0}; }

/* True once a level changes nothing. */
static bool fraction_extend(fraction *f, double a, double b) {
    f->c = nonzero(b + a / f->c);
    f->d = 1 / nonzero(b + a * f->d);
    f->value *= f->c * f->d;
    return !(fabs(f->c * f->d - 1) > 2 * DBL_EPSILON);
}

static double lower_gamma_series(double a, double x) {
    double term = 1 / a, sum = term;
    for (int n = 1; n < MOST_TERMS; n++) {
        term *= x / (a + n);
        sum += term;
        if (term <= sum * DBL_EPSILON) return sum;
    }
    return NAN;
}

static double upper_gamma_fraction(double a, double x) {
    fraction f = fraction_start(x + 1 - a);
    for (int n = 1; n < MOST_TERMS; n++)
        if (fraction_extend(&f, n * (a - n), x + 1 - a + 2 * n)) return 1 / f.value;
    return NAN;
}

/* The share of the gamma function's integral that lies above or below x. */
static double incomplete_gamma(double a, double x, bool upper) {
    if (x == 0 && !upper) return 0;
    if (!(x >= 0 && a > 0)) return NAN;
    if (isinf(x)) return !upper;
    bool finds_upper = x > a + 1;
    double share = exp(a * log(x) - x - log_gamma(a));
    if (share > 0) share *= finds_upper ? upper_gamma_fraction(a, x) : lower_gamma_series(a, x);
    return finds_upper == upper ? share : 1 - share;
}

/* It converges quickly for x up to about the mean. */
static double beta_fraction(double a, double b, double x) {
    double scale =
        exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log1p(-x)) / a;
    fraction f = fraction_start(1);
    for (int m = 0; m < MOST_TERMS; m++) {
        double n = a + 2 * m;
        bool settled = fraction_extend(&f, -(a + m) * (a + b + m) * x / (n * (n + 1)), 1);
        settled &= fraction_extend(&f, (m + 1) * (b - m - 1) * x / ((n + 1) * (n + 2)), 1);
        if (settled) return scale / f.value;
    }
    return NAN;
}

static double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return NAN;
    if (x == 0 || x == 1) return x;
    return x < (a + 1) / (a + b + 2) ? beta_fraction(a, b, x) : 1 - beta_fraction(b, a, 1 - x);
}

static tufa_status *betainc_shape(const op_types *t) {
    for (int i = 0; i < t->in_count; i++)
        if (t->in[i].shape.rank > 0) TRY(op_expect_shape(t, i, &t->out[0].shape));
    return NULL;
}

/* Only the last operand of these has a gradient. */
#define OF_TWO(id, name, first, second, formula, slope)                                        \
    SLOPES(id, NULL, TIMES(d, slope))                                                          \
    ELEMENTWISE(id, name, 0, REALS(formula), TAKES_2(DTYPES_FLOAT, first, second), GIVES("z"), \
                .grad = id##_slopes)
#define LOG_POWER(base, exponent) MAKE(xlogy, MINUS(exponent, NUMBER(1)), base)
#define GAMMA_DENSITY MAKE(exp, MINUS(LOG_POWER(y, x), PLUS(y, MAKE(lgamma, x))))
#define LOG_BETA MINUS(PLUS(MAKE(lgamma, x), MAKE(lgamma, y)), MAKE(lgamma, PLUS(x, y)))
#define BETA_DENSITY \
    MAKE(exp, MINUS(PLUS(LOG_POWER(z, x), LOG_POWER(MINUS(NUMBER(1), z), y)), LOG_BETA))

SLOPED_UNARY(lgamma, "Lgamma", DTYPES_FLOAT, REALS(log_gamma(x)), TIMES(d, MAKE(digamma, x)));
SLOPED_UNARY(digamma, "Digamma", DTYPES_FLOAT, REALS(digamma(x)),
             TIMES(d, MAKE(polygamma, NUMBER(1), x)));
OF_TWO(polygamma, "Polygamma", "a", "x", polygamma(x, y), MAKE(polygamma, PLUS(x, NUMBER(1)), y));
OF_TWO(zeta, "Zeta", "x", "q", hurwitz_zeta(x, y),
       TIMES(MAKE(neg, x), MAKE(zeta, PLUS(x, NUMBER(1)), y)));
OF_TWO(igamma, "Igamma", "a", "x", incomplete_gamma(x, y, false), GAMMA_DENSITY);
OF_TWO(igammac, "Igammac", "a", "x", incomplete_gamma(x, y, true), MAKE(neg, GAMMA_DENSITY));
SLOPES(betainc, NULL, NULL, TIMES(d, BETA_DENSITY))
ELEMENTWISE(betainc, "Betainc", 0, REALS(incomplete_beta(x, y, z)),
            .inputs = OP_ARGS(ARG("a", DTYPES_FLOAT, ARG_T), ARG("b", 0, ARG_T),
                              ARG("x", 0, ARG_T)),
            GIVES("z"), .shape = betainc_shape, .grad = betainc_slopes);
