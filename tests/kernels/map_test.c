/* The vector functions against libm in double precision, over floats of every size. */
#include <float.h>
#include <math.h>

#include "base/cpu.h"
#include "check.h"
#include "kernels/kernels.h"

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }
static double rsqrt(double x) { return 1 / sqrt(x); }

static const struct {
    const char *name;
    map_function function;
    double (*exact)(double);
    double units; /* the bound on relative error, in units of 2^-23 */
} bounds[] = {
    {"exp", MAP_EXP, exp, 1.5},    {"log", MAP_LOG, log, 2.5},
    {"tanh", MAP_TANH, tanh, 2.5}, {"sigmoid", MAP_SIGMOID, sigmoid, 2},
    {"erf", MAP_ERF, erf, 2},      {"erfc", MAP_ERFC, erfc, 5},
    {"elu", MAP_ELU, elu, 2},      {"rsqrt", MAP_RSQRT, rsqrt, 1},
};

enum { STRIDE = 8191, COUNT = (1LL << 32) / STRIDE, SPECIALS = 6 };

static bool is_close(float got, double exact, double units) {
    if (isnan(exact) || isinf((float)exact)) return isnan(exact) ? isnan(got) : got == (float)exact;
    /* Results within a factor of two of the denormals may flush. */
    return fabs(got - exact) <= units * FLT_EPSILON * fabs(exact) + 2.0 * FLT_MIN;
}

TEST(functions_keep_their_error_bounds) {
    static float x[SPECIALS + COUNT] = {0, -0.0F, INFINITY, -INFINITY, NAN, 1}, y[COUNT_OF(x)];
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t bits = i * STRIDE;
        memcpy(&x[SPECIALS + i], &bits, sizeof bits);
        if (fabsf(x[SPECIALS + i]) < FLT_MIN) x[SPECIALS + i] = 0;
    }
    map_block block = {1, COUNT_OF(x), {.data = x}, .out = y};
    for (size_t k = 0; kernels_at(k); k++)
        for (size_t f = 0; f < COUNT_OF(bounds); f++) {
            uint64_t mode = cpu_enter_float_mode();
            kernels_at(k)->map(bounds[f].function, &block);
            cpu_restore_float_mode(mode);
            for (size_t i = 0; i < COUNT_OF(x); i++)
                if (!is_close(y[i], bounds[f].exact(x[i]), bounds[f].units))
                    FAIL("%s %s(%.9g) is %.9g, not %.9g", kernels_at(k)->name, bounds[f].name, x[i],
                         y[i], bounds[f].exact(x[i]));
        }
}

TEST(kernels_are_chosen_by_name) {
    const kernel_set *set;
    assert_ok(kernels_select(NULL, &set));
    assert_ptr_equal(set, kernels_at(0));
    assert_ok(kernels_select("portable", &set));
    assert_string_equal(set->name, "portable");
    assert_fails(kernels_select("mmx", &set), " portable");
}

RUN_TESTS(cmocka_unit_test(functions_keep_their_error_bounds),
          cmocka_unit_test(kernels_are_chosen_by_name))
