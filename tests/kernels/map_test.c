/* The vector functions against libm in double precision, over floats of every size. */
#include <float.h>
#include <math.h>

#include "base/cpu.h"
#include "check.h"
#include "kernels/kernels.h"
#include "tensor/half.h"

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }
static double rsqrt(double x) { return 1 / sqrt(x); }
static double softplus(double x) { return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)); }
static double swish(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x / 2 * erfc(-x * M_SQRT1_2); }
static double gelu_tanh(double x) {
    return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
}
static double to_half(double x) { return half_to_float(half_from_float((float)x)); }
static double to_bfloat(double x) { return bfloat_to_float(bfloat_from_float((float)x)); }
static double hard_swish(double x) { return x * fmin(fmax(x + 3, 0), 6) / 6; }

static const struct {
    const char *name;
    map_function function;
    double (*exact)(double);
    double units; /* the bound on relative error, in units of 2^-23 */
    double slack; /* absolute error allowed besides, where the function dies away below zero */
} bounds[] = {
    {"exp", MAP_EXP, exp, 1.5, 0},
    {"log", MAP_LOG, log, 2.5, 0},
    {"log1p", MAP_LOG1P, log1p, 3.5, 0},
    {"sin", MAP_SIN, sin, 2, 0},
    {"cos", MAP_COS, cos, 2, 0},
    {"tanh", MAP_TANH, tanh, 2.5, 0},
    {"sigmoid", MAP_SIGMOID, sigmoid, 2, 0},
    {"erf", MAP_ERF, erf, 2, 0},
    {"erfc", MAP_ERFC, erfc, 5, 0},
    {"elu", MAP_ELU, elu, 2, 0},
    {"rsqrt", MAP_RSQRT, rsqrt, 1, 0},
    {"softplus", MAP_SOFTPLUS, softplus, 3, 0},
    {"swish", MAP_SWISH, swish, 5, 2e-8},
    {"gelu", MAP_GELU, gelu, 4, 3e-8},
    {"gelu_tanh", MAP_GELU_TANH, gelu_tanh, 6, 2e-8},
    {"hard_swish", MAP_HARD_SWISH, hard_swish, 2, 0},
    {"round", MAP_ROUND, rint, 0, 0},
    {"round_to_half", MAP_ROUND_TO_HALF, to_half, 0, 0},
    {"round_to_bfloat", MAP_ROUND_TO_BFLOAT, to_bfloat, 0, 0},
    {"floor", MAP_FLOOR, floor, 0, 0},
    {"ceil", MAP_CEIL, ceil, 0, 0},
};

enum { STRIDE = 8191, COUNT = (1LL << 32) / STRIDE, SPECIALS = 6 };

static bool is_close(float got, double exact, double units, double slack) {
    if (isnan(exact) || isinf((float)exact)) return isnan(exact) ? isnan(got) : got == (float)exact;
    /* Results within a factor of two of the denormals may flush. */
    return fabs(got - exact) <= units * FLT_EPSILON * fabs(exact) + 2.0 * FLT_MIN + slack;
}

TEST(functions_keep_their_error_bounds) {
    static float x[SPECIALS + COUNT] = {0, -0.0F, INFINITY, -INFINITY, NAN, 1}, y[COUNT_OF(x)];
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t bits = i * STRIDE;
        memcpy(&x[SPECIALS + i], &bits, sizeof bits);
        if (fabsf(x[SPECIALS + i]) < FLT_MIN) x[SPECIALS + i] = 0;
    }
    map_block block = {1, COUNT_OF(x), {{.data = x}, {.data = x}}, .out = y};
    for (size_t k = 0; kernels_at(k); k++)
        for (size_t f = 0; f < COUNT_OF(bounds); f++) {
            uint64_t mode = cpu_enter_float_mode();
            kernels_at(k)->map(bounds[f].function, &block);
            cpu_restore_float_mode(mode);
            for (size_t i = 0; i < COUNT_OF(x); i++)
                if (!is_close(y[i], bounds[f].exact(x[i]), bounds[f].units,
                              x[i] < -1 ? bounds[f].slack : 0))
                    FAIL("%s %s(%.9g) is %.9g, not %.9g", kernels_at(k)->name, bounds[f].name, x[i],
                         y[i], bounds[f].exact(x[i]));
        }
}

/* A model may cast these to integers, or divide by their distance from 1. */
TEST(waves_peak_at_exactly_one) {
    float x[64], y[COUNT_OF(x)];
    for (size_t i = 0; i < COUNT_OF(x); i++) x[i] = (float)(M_PI_2 * ((double)i - 32));
    map_block block = {1, COUNT_OF(x), {{.data = x}}, .out = y};
    for (size_t k = 0; kernels_at(k); k++)
        for (size_t is_sine = 0; is_sine < 2; is_sine++) {
            kernels_at(k)->map(is_sine ? MAP_SIN : MAP_COS, &block);
            for (size_t i = is_sine; i < COUNT_OF(x); i += 2)
                if (y[i] != (i & 2 ? -1.0F : 1.0F))
                    FAIL("%s gives %.9g at %.9g", kernels_at(k)->name, y[i], x[i]);
        }
}

RUN_TESTS(cmocka_unit_test(functions_keep_their_error_bounds),
          cmocka_unit_test(waves_peak_at_exactly_one))
