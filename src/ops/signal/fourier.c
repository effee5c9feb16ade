#include "ops/signal/fourier.h"

#include <math.h>

#include "ops/math/wide.h"
#include "ops/pace.h"

enum { LARGEST_RADIX = 31 };

/* Without the recovery of infinities that makes C's own product slow. */
static inline double complex times(double complex a, double complex b) {
    return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b),
                 creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* exp(-2 pi i k / n), exact at the quarter turns. */
static double complex root_of_unity(int64_t k, int64_t n) {
    const double complex quarters[] = {1, -I, -1, I};
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    return times(quarters[4 * k / n], CMPLX(cos(angle), -sin(angle)));
}

/* The factor to take out next, or 0 if there is no small one. */
static int radix_of(int64_t n) {
    if (n % 4 == 0) return 4;
    for (int radix = 2; radix <= LARGEST_RADIX; radix++)
        if (n % radix == 0) return radix;
    return 0;
}

static bool has_only_small_factors(int64_t n) {
    while (radix_of(n)) n /= radix_of(n);
    return n == 1;
}

/* The transform of `radix` values that lie `gap` apart; `roots` holds their roots as far apart. */
ALWAYS_INLINE void butterfly(int radix, const double complex *x, const double complex *roots,
                             int64_t gap, double complex *out) {
    if (radix == 4) {
        double complex even = x[0] - x[2 * gap], odd = x[gap] - x[3 * gap];
        double complex even_sum = x[0] + x[2 * gap], odd_sum = x[gap] + x[3 * gap];
        odd = CMPLX(cimag(odd), -creal(odd));
        out[0] = even_sum + odd_sum, out[1] = even + odd;
        out[2] = even_sum - odd_sum, out[3] = even - odd;
        return;
    }
    for (int k = 0; k < radix; k++) {
        out[k] = x[0];
        for (int j = 1, turn = k; j < radix; j++, turn += turn + k < radix ? k : k - radix)
            out[k] += times(x[j * gap], roots[turn * gap]);
    }
}

/* One of Stockham's passes, over `stride` interleaved transforms. It sorts as it goes. */
ALWAYS_INLINE void run_pass(const fourier_plan *plan, int radix, int64_t stride,
                            const double complex *from, double complex *to) {
    int64_t gap = plan->size / radix;
    for (int64_t group = 0; group < gap; group += stride)
        for (int64_t i = 0; i < stride; i++) {
            double complex sums[LARGEST_RADIX];
            butterfly(radix, from + group + i, plan->roots, gap, sums);
#pragma GCC unroll 4
            for (int k = 0; k < radix; k++)
                to[group * radix + k * stride + i] = times(sums[k], plan->roots[group * k]);
        }
}

/* The forward transform of plan->size values, in place. */
static tufa_status *run_passes(const fourier_plan *plan, double complex *values) {
    double complex *from = values, *to = plan->spare;
    for (int64_t stride = 1; stride < plan->size;) {
        int radix = radix_of(plan->size / stride);
        if (radix == 4) run_pass(plan, 4, stride, from, to);
        else if (radix == 2) run_pass(plan, 2, stride, from, to);
        else run_pass(plan, radix, stride, from, to);
        double complex *filled = to;
        to = from, from = filled;
        stride *= radix;
        TRY(op_pace(plan->call, 2 * radix * plan->size));
    }
    if (from != values) memcpy(values, from, (size_t)plan->size * sizeof *values);
    return NULL;
}

static tufa_status *prepare_convolution(op_call *call, fourier_plan *plan) {
    TRY(op_scratch(call, plan->length, sizeof(double complex), &plan->chirp));
    TRY(op_scratch(call, plan->size, sizeof(double complex), &plan->filter));
    memset(plan->filter, 0, (size_t)plan->size * sizeof *plan->filter);
    int64_t period = 2 * plan->length, square = 0;
    for (int64_t i = 0; i < plan->length; square = (square + 2 * i++ + 1) % period) {
        plan->chirp[i] = root_of_unity(square, period);
        plan->filter[i] = plan->filter[i ? plan->size - i : 0] =
            conj(plan->chirp[i]) / (double)plan->size;
        TRY(op_pace(call, 100));
    }
    return run_passes(plan, plan->filter);
}

static tufa_status *convolve(const fourier_plan *plan) {
    double complex *x = plan->values;
    for (int64_t i = 0; i < plan->size; i++)
        x[i] = i < plan->length ? times(x[i], plan->chirp[i]) : 0;
    TRY(run_passes(plan, x));
    for (int64_t i = 0; i < plan->size; i++) x[i] = conj(times(x[i], plan->filter[i]));
    TRY(run_passes(plan, x));
    for (int64_t i = 0; i < plan->length; i++) x[i] = times(conj(x[i]), plan->chirp[i]);
    return NULL;
}

tufa_status *fourier_plan_new(op_call *call, int64_t length, fourier_plan *out) {
    int64_t size = has_only_small_factors(length) ? length : power_of_two_from(2 * length - 1);
    *out = (fourier_plan){.call = call, .length = length, .size = size};
    TRY(op_scratch(call, size, sizeof(double complex), &out->values));
    TRY(op_scratch(call, size, sizeof(double complex), &out->roots));
    TRY(op_scratch(call, size, sizeof(double complex), &out->spare));
    for (int64_t i = 0; i < size; i++) {
        out->roots[i] = root_of_unity(i, size);
        TRY(op_pace(call, 100));
    }
    return size == length ? NULL : prepare_convolution(call, out);
}

tufa_status *fourier_transform(const fourier_plan *plan, bool inverse) {
    double complex *x = plan->values;
    for (int64_t i = 0; inverse && i < plan->length; i++) x[i] = conj(x[i]);
    TRY(plan->chirp ? convolve(plan) : run_passes(plan, x));
    for (int64_t i = 0; inverse && i < plan->length; i++) x[i] = conj(x[i]) / (double)plan->length;
    return NULL;
}
