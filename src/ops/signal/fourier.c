#include "ops/signal/fourier.h"

#include <math.h>

#include "ops/pace.h"

enum { LARGEST_RADIX = 31 };

/* A complex number as a vector. Its products skip the recovery of infinities that makes C's slow.
 */
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

static inline pair conjugate(pair z) { return z * (pair){1, -1}; }
static inline pair times_i(pair z) { return (pair){z[1], z[0]} * (pair){-1, 1}; }
static inline pair times(pair z, pair w) {
    return z * w[0] + (pair){z[1], z[0]} * (w[1] * (pair){-1, 1});
}

/* exp(-2 pi i k / n), exact at the quarter turns. */
static pair root_of_unity(int64_t k, int64_t n) {
    const pair quarters[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    return times(quarters[4 * k / n], (pair){cos(angle), -sin(angle)});
}

/* The first `count` of the n roots. Past an eighth of a turn, they mirror earlier ones. */
static tufa_status *list_roots(op_call *call, int64_t count, int64_t n, double complex **out) {
    TRY(op_scratch(call, count, sizeof(pair), out));
    pair *roots = (pair *)*out;
    for (int64_t k = 0; k < count; k++) {
        if (n % 4 || 8 * k <= n) roots[k] = root_of_unity(k, n);
        else roots[k] = -times_i(4 * k < n ? conjugate(roots[n / 4 - k]) : roots[k - n / 4]);
        TRY(op_pace(call, 100));
    }
    return NULL;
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

/* An odd radix. Terms j and radix - j have conjugate roots, as have those two results. */
ALWAYS_INLINE void odd_butterfly(int radix, const pair *x, const pair *roots, int64_t gap,
                                 pair *out) {
    pair sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1];
    out[0] = x[0];
#pragma GCC unroll 2
    for (int j = 1; j <= radix / 2; j++) {
        out[0] += sums[j] = x[j * gap] + x[(radix - j) * gap];
        differences[j] = times_i(x[j * gap] - x[(radix - j) * gap]);
    }
#pragma GCC unroll 2
    for (int k = 1; k <= radix / 2; k++) {
        pair even = x[0], odd = {0, 0};
#pragma GCC unroll 2
        for (int j = 1, turn = k; j <= radix / 2; j++, turn += turn + k < radix ? k : k - radix) {
            even += sums[j] * roots[turn * gap][0];
            odd += differences[j] * roots[turn * gap][1];
        }
        out[k] = even + odd, out[radix - k] = even - odd;
    }
}

/* The transform of `radix` values that lie `gap` apart; `roots` holds their roots as far apart. */
ALWAYS_INLINE void butterfly(int radix, const pair *x, const pair *roots, int64_t gap, pair *out) {
    if (radix == 4) {
        pair even = x[0] - x[2 * gap], odd = times_i(x[gap] - x[3 * gap]);
        pair even_sum = x[0] + x[2 * gap], odd_sum = x[gap] + x[3 * gap];
        out[0] = even_sum + odd_sum, out[1] = even - odd;
        out[2] = even_sum - odd_sum, out[3] = even + odd;
    } else if (radix == 2) out[0] = x[0] + x[gap], out[1] = x[0] - x[gap];
    else odd_butterfly(radix, x, roots, gap, out);
}

/* One of Stockham's passes, over `stride` interleaved transforms. It sorts as it goes. */
ALWAYS_INLINE void run_pass(const fourier_plan *plan, int radix, int64_t stride,
                            const pair *restrict from, pair *restrict to) {
    const pair *restrict roots = (const pair *)plan->roots;
    const int64_t gap = plan->size / radix;
    for (int64_t group = 0; group < gap; group += stride)
        for (int64_t i = 0; i < stride; i++) {
            pair sums[LARGEST_RADIX];
            butterfly(radix, from + group + i, roots, gap, sums);
            to[group * radix + i] = sums[0];
#pragma GCC unroll 4
            for (int k = 1; k < radix; k++)
                to[group * radix + k * stride + i] = times(sums[k], roots[group * k]);
        }
}

/* The forward transform of plan->size values, in place. */
static tufa_status *run_passes(const fourier_plan *plan, pair *values) {
    pair *from = values, *to = (pair *)plan->spare;
    for (int64_t stride = 1; stride < plan->size;) {
        int radix = radix_of(plan->size / stride);
        if (radix == 4) run_pass(plan, 4, stride, from, to);
        else if (radix == 2) run_pass(plan, 2, stride, from, to);
        else if (radix == 3) run_pass(plan, 3, stride, from, to);
        else if (radix == 5) run_pass(plan, 5, stride, from, to);
        else run_pass(plan, radix, stride, from, to);
        pair *filled = to;
        to = from, from = filled;
        stride *= radix;
        TRY(op_pace(plan->call, radix * plan->size));
    }
    if (from != values) memcpy(values, from, (size_t)plan->size * sizeof *values);
    return NULL;
}

static tufa_status *prepare_convolution(op_call *call, fourier_plan *plan) {
    TRY(op_scratch(call, plan->points, sizeof(pair), &plan->chirp));
    TRY(op_scratch(call, plan->size, sizeof(pair), &plan->filter));
    pair *chirp = (pair *)plan->chirp, *filter = (pair *)plan->filter;
    memset(filter, 0, (size_t)plan->size * sizeof *filter);
    int64_t period = 2 * plan->points, square = 0;
    for (int64_t i = 0; i < plan->points; square = (square + 2 * i++ + 1) % period) {
        chirp[i] = root_of_unity(square, period);
        filter[i] = filter[i ? plan->size - i : 0] = conjugate(chirp[i]) / (double)plan->size;
        TRY(op_pace(call, 100));
    }
    return run_passes(plan, filter);
}

static tufa_status *convolve(const fourier_plan *plan, pair *x) {
    const pair *chirp = (const pair *)plan->chirp, *filter = (const pair *)plan->filter;
    for (int64_t i = 0; i < plan->size; i++)
        x[i] = i < plan->points ? times(x[i], chirp[i]) : (pair){0, 0};
    TRY(run_passes(plan, x));
    for (int64_t i = 0; i < plan->size; i++) x[i] = conjugate(times(x[i], filter[i]));
    TRY(run_passes(plan, x));
    for (int64_t i = 0; i < plan->points; i++) x[i] = times(conjugate(x[i]), chirp[i]);
    return NULL;
}

tufa_status *fourier_plan_new(op_call *call, int64_t length, bool is_real, fourier_plan *out) {
    const int64_t points = is_real && length % 2 == 0 ? length / 2 : length;
    const int64_t size =
        has_only_small_factors(points) ? points : power_of_two_from(2 * points - 1);
    *out = (fourier_plan){
        .call = call, .length = length, .is_real = is_real, .points = points, .size = size};
    TRY(op_scratch(call, size + 1, sizeof(pair), &out->values));
    TRY(op_scratch(call, size, sizeof(pair), &out->spare));
    TRY(list_roots(call, size, size, &out->roots));
    if (points < length) TRY(list_roots(call, points / 2 + 1, length, &out->real_roots));
    return size == points ? NULL : prepare_convolution(call, out);
}

static tufa_status *transform_points(const fourier_plan *plan, pair *x, bool inverse) {
    const pair scale = (pair){1, -1} / (double)plan->points;
    for (int64_t i = 0; inverse && i < plan->points; i++) x[i] = conjugate(x[i]);
    TRY(plan->chirp ? convolve(plan, x) : run_passes(plan, x));
    for (int64_t i = 0; inverse && i < plan->points; i++) x[i] *= scale;
    return NULL;
}

/* Between a real signal's spectrum and that of its samples paired into complex numbers. Bin 0 and
 * the last, which are real, share the first pair. */
static void untangle(const fourier_plan *plan, pair *x, bool inverse) {
    const int64_t last = plan->points;
    const pair flip = inverse ? (pair){-0.5, 0.5} : (pair){0.5, 0.5};
    if (inverse) x[0] = (pair){x[0][0] + x[last][0], x[0][0] - x[last][0]} / 2;
    else x[last] = (pair){x[0][0] - x[0][1], 0}, x[0] = (pair){x[0][0] + x[0][1], 0};
    for (int64_t k = 1; k <= last / 2; k++) {
        const pair mirror = conjugate(x[last - k]), root = ((const pair *)plan->real_roots)[k];
        const pair even = (x[k] + mirror) / 2, odd = times_i(times(x[k] - mirror, root * flip));
        x[k] = even - odd, x[last - k] = conjugate(even + odd);
    }
}

static tufa_status *transform_odd_real(const fourier_plan *plan, pair *x, bool inverse) {
    const int64_t length = plan->length;
    double *reals = (double *)x;
    for (int64_t i = length - 1; i >= 0; i--)
        x[i] = !inverse ? (pair){reals[i], 0} : 2 * i > length ? conjugate(x[length - i]) : x[i];
    TRY(transform_points(plan, x, inverse));
    for (int64_t i = 0; inverse && i < length; i++) reals[i] = x[i][0];
    return NULL;
}

tufa_status *fourier_transform(const fourier_plan *plan, bool inverse) {
    pair *x = (pair *)plan->values;
    if (!plan->is_real) return transform_points(plan, x, inverse);
    if (plan->length % 2) return transform_odd_real(plan, x, inverse);
    if (inverse) untangle(plan, x, true);
    TRY(transform_points(plan, x, inverse));
    if (!inverse) untangle(plan, x, false);
    return op_pace(plan->call, plan->length);
}
