/* Functions of a whole row, the last dimension, of quantized numbers. */
#include "ops/lite/normalize.h"

#include <math.h>

#include "ops/lite/curve.h"
#include "ops/ops.h"

enum { EXPONENT_BITS = 5 }; /* 8-bit softmax holds its exponents in Q5 */

typedef struct {
    const lite_normalize_attrs *attrs;
    int64_t length;
    lite_range range;
    lite_exponent exponent;
    lite_curve exponential, reciprocal; /* for int16 */
} normalizer;

/* Works in place. The caller clamps the results. */
typedef void row_function(const normalizer *n, int64_t *row);

static void subtract_largest(const normalizer *n, int64_t *row) {
    int64_t largest = row[0];
    for (int64_t i = 0; i < n->length; i++) largest = int_max(largest, row[i]);
    for (int64_t i = 0; i < n->length; i++) row[i] -= largest;
}

lite_exponent lite_exponent_of(const lite_normalize_attrs *a) {
    double gain = ldexp((double)a->beta * a->input.scale, 31 - EXPONENT_BITS);
    fixed_multiplier m = fixed_multiplier_of(fmin(gain, INT32_MAX));
    return (lite_exponent){m,
                           -(int64_t)ldexp((1 << EXPONENT_BITS) - 1, 31 - EXPONENT_BITS - m.shift)};
}

int32_t lite_exponential(const lite_exponent *e, int64_t x) {
    if (x < e->cutoff) return 0;
    return fixed_exp(fixed_scale((int32_t)x, e->multiplier), EXPONENT_BITS, 32);
}

fixed_multiplier lite_softmax_share(int64_t sum, int bits) {
    /* LiteRT stops at a sum of 512 or more. Halving it until it fits keeps the answer right. */
    int extra_bits = 0;
    for (; sum > INT32_MAX; sum /= 2) extra_bits++;
    fixed_multiplier share = fixed_reciprocal((int32_t)sum, LITE_SUM_BITS + extra_bits);
    share.shift -= 31 - bits;
    return share;
}

static void softmax(const normalizer *n, int64_t *row) {
    subtract_largest(n, row);
    int64_t sum = 0;
    for (int64_t i = 0; i < n->length; i++)
        sum += fixed_shift_right(row[i] = lite_exponential(&n->exponent, row[i]), LITE_SUM_BITS);
    fixed_multiplier share = lite_softmax_share(sum, 8 * (int)dtype_size(n->attrs->dtype));
    for (int64_t i = 0; i < n->length; i++)
        row[i] = fixed_scale((int32_t)row[i], share) + n->range.low;
}

static void log_softmax(const normalizer *n, int64_t *row) {
    enum { OUTPUT_BITS = 4 };
    subtract_largest(n, row);
    int64_t sum = 0;
    for (int64_t i = 0; i < n->length; i++)
        sum += fixed_shift_right(lite_exponential(&n->exponent, row[i]), LITE_SUM_BITS);
    int64_t log_sum = fixed_log(fixed_saturate(sum, 32));
    for (int64_t i = 0; i < n->length; i++) {
        int64_t exponent = row[i] < n->exponent.cutoff
                               ? INT32_MIN
                               : fixed_scale((int32_t)row[i], n->exponent.multiplier);
        row[i] =
            n->range.high + fixed_shift_right(exponent - log_sum, 31 - EXPONENT_BITS - OUTPUT_BITS);
    }
}

static void softmax_int16(const normalizer *n, int64_t *row) {
    subtract_largest(n, row);
    int64_t sum = 0;
    for (int64_t i = 0; i < n->length; i++) {
        int64_t exponent = fixed_scale((int32_t)row[i], n->exponent.multiplier);
        sum += row[i] = lite_curve_at(&n->exponential, exponent + INT16_MAX);
    }
    /* sum = (1 + fraction) * 2^shift, with 16 bits of fraction. */
    int shift = 63 - __builtin_clzll((uint64_t)sum);
    int64_t fraction = (((sum << 17 >> shift) + 1) >> 1) - 65536;
    int64_t share = lite_curve_at(&n->reciprocal, fraction + INT16_MIN);
    for (int64_t i = 0; i < n->length; i++)
        row[i] = (row[i] * share + (INT64_C(1) << (shift - 1))) >> shift;
}

static void l2_normalize(const normalizer *n, int64_t *row) {
    int64_t sum = 0, middle = (n->range.low + n->range.high + 1) / 2;
    for (int64_t i = 0; i < n->length; i++) {
        row[i] -= n->attrs->input.zero_point;
        sum += row[i] * row[i];
    }
    fixed_multiplier inverse = fixed_inverse_sqrt(fixed_saturate(sum, 32));
    /* The result has 7 bits of fraction, which the two dtypes gain at different steps. */
    int gain = n->attrs->dtype == TUFA_U8 ? 128 : 1;
    if (gain == 1) inverse.shift += 7;
    for (int64_t i = 0; i < n->length; i++)
        row[i] = middle + fixed_scale((int32_t)row[i] * gain, inverse);
}

static double sample_exp(double x, const void *context __attribute__((unused))) { return exp(x); }
static double sample_reciprocal(double x, const void *context __attribute__((unused))) {
    return 1 / (1 + x);
}

static row_function *prepare(normalizer *n, tufa_dtype dtype) {
    const lite_normalize_attrs *a = n->attrs;
    if (a->function == LITE_L2_NORMALIZE) return l2_normalize;
    if (dtype == TUFA_I16) {
        /* The curves are e^x over [-10, 0] and 1 / (1 + x) over [0, 1]. */
        double step = 1.0 / UINT16_MAX, exponent_step = 10.0 / UINT16_MAX;
        lite_curve_fit(
            &(lite_curve_recipe){sample_exp, NULL, exponent_step, 2 * step, INT16_MAX, false},
            &n->exponential);
        lite_curve_fit(
            &(lite_curve_recipe){sample_reciprocal, NULL, step, 2 * step, INT16_MIN, false},
            &n->reciprocal);
        n->exponent.multiplier = fixed_multiplier_of(a->input.scale * a->beta / exponent_step);
        return softmax_int16;
    }
    n->exponent = lite_exponent_of(a);
    return a->function == LITE_SOFTMAX ? softmax : log_softmax;
}

static tufa_status *normalize_shape(const op_types *t) {
    const lite_normalize_attrs *a = t->attrs;
    tufa_dtype dtype = t->in[0].dtype;
    bool allowed = a->function == LITE_SOFTMAX ? a->dtype == dtype || a->dtype == TUFA_I16
                                               : a->dtype == dtype && dtype != TUFA_I16;
    REQUIRE(allowed, "this function cannot turn %s into %s", dtype_name(dtype),
            dtype_name(a->dtype));
    REQUIRE(a->beta >= 0 && isfinite(a->beta), "beta must be a number that is not negative");
    TRY(lite_check_quant("the input", dtype, a->input));
    return op_same_shape(t);
}

static tufa_status *normalize_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    normalizer n = {call->attrs, shape_last(&x->shape), .range = lite_dtype_range(y->dtype)};
    row_function *function = prepare(&n, x->dtype);
    int64_t *row;
    TRY_NEW(row, call->scratch, n.length);
    for (int64_t first = 0; first < x->count; first += n.length) {
        tensor_load_ints(x, first, n.length, row);
        function(&n, row);
        for (int64_t i = 0; i < n.length; i++) row[i] = lite_clamp(row[i], n.range);
        tensor_store_ints(y, first, n.length, row);
    }
    return NULL;
}

const op_def op_lite_normalize = {
    .name = "LiteNormalize",
    .inputs = OP_ARGS(ARG("input", DTYPES_LITE, ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(ARG("output", DTYPES_LITE, 0, ARG_DTYPE(lite_normalize_attrs, dtype))),
    .attrs = OP_ATTRS(lite_normalize_attrs,
                      OP_ENUM(lite_normalize_attrs, function, "SOFTMAX LOG_SOFTMAX L2_NORMALIZE"),
                      LITE_QUANT_ATTRS(lite_normalize_attrs, input),
                      OP_ATTR(lite_normalize_attrs, beta, 1), OP_ATTR(lite_normalize_attrs, dtype)),
    .traits = OP_ANY_RANK,
    .shape = normalize_shape,
    .eval = normalize_eval,
};
