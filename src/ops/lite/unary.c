/* Functions of one quantized number. */
#include "ops/lite/unary.h"

#include <math.h>

#include "ops/lite/curve.h"
#include "ops/ops.h"

typedef struct unary unary;

/* Takes and gives numbers without their zero points. */
typedef int64_t unary_function(const unary *u, int32_t x);

struct unary {
    const lite_unary_attrs *attrs;
    tufa_dtype dtype; /* of the operand */
    unary_function *apply;
    float (*real)(const unary *u, float x);
    fixed_multiplier positive, negative;
    union {
        lite_curve curve;
        int32_t logistic[LITE_BYTE_VALUES];
    };
};

static float lowest_output(const unary *u) {
    lite_quant output = u->attrs->output;
    return (float)(lite_dtype_range(u->dtype).low - output.zero_point) * output.scale;
}

#define REAL_FUNCTION(name, value) \
    static float real_##name(const unary *u __attribute__((unused)), float x) { return value; }

REAL_FUNCTION(logistic, 1 / (1 + expf(-x)))
REAL_FUNCTION(tanh, tanhf(x))
REAL_FUNCTION(elu, x < 0 ? expm1f(x) : x)
REAL_FUNCTION(gelu, 0.5f * x * erfcf(x * (float)-M_SQRT1_2))
REAL_FUNCTION(gelu_tanh,
              0.5f * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715f * x * x * x))))
REAL_FUNCTION(exp, expf(x))
REAL_FUNCTION(log, x > 0 ? logf(x) : lowest_output(u))
REAL_FUNCTION(rsqrt, x > 0 ? 1 / sqrtf(x) : INT16_MAX * u->attrs->output.scale)

static int64_t apply_real(const unary *u, int32_t x) {
    float y = u->real(u, u->attrs->input.scale * (float)x);
    return lite_round(y * (1 / u->attrs->output.scale));
}

static int64_t apply_curve(const unary *u, int32_t x) { return lite_curve_at(&u->curve, x); }

static double sample_real(double x, const void *context) {
    const unary *u = context;
    return u->real(u, (float)x);
}

static void prepare_real(unary *u) {
    u->apply = u->dtype == TUFA_I16 ? apply_curve : apply_real;
    lite_curve_recipe recipe = {sample_real, u, u->attrs->input.scale, u->attrs->output.scale,
                                .in_float = true};
    if (u->dtype == TUFA_I16) lite_curve_fit(&recipe, &u->curve);
}

static int64_t apply_slopes(const unary *u, int32_t x) {
    return fixed_scale(x, x < 0 ? u->negative : u->positive);
}

static int64_t apply_abs(const unary *u, int32_t x) { return apply_slopes(u, x < 0 ? -x : x); }
static int64_t apply_comparable(const unary *u, int32_t x) { return apply_slopes(u, x * 256); }

static void prepare_slopes(unary *u) {
    const lite_unary_attrs *a = u->attrs;
    float from = a->input.scale, to = a->output.scale;
    double ratio = a->function == LITE_REQUANTIZE ? (double)from / to : from / to;
    u->positive = u->negative = fixed_multiplier_of(ratio);
    if (a->function == LITE_LEAKY_RELU) u->negative = fixed_multiplier_of(from * a->alpha / to);
}

static int64_t apply_rescale(const unary *u, int32_t x) {
    lite_quant input = u->attrs->input;
    float ratio = input.scale * (1 / u->attrs->output.scale);
    return lite_round((float)(x + input.zero_point) * ratio - (float)input.zero_point * ratio);
}

/* x times a ramp that rises from 0 to 1 between -3 and 3, in 16 bits. */
static int64_t apply_hard_swish(const unary *u, int32_t x) {
    int32_t fine = x * 128, shift = u->negative.shift;
    int32_t ramp = shift > 0 ? fixed_shift_left(fine, shift - 1, 16) : fine;
    ramp = fixed_mul(ramp, fixed_short_mantissa(u->negative), 16);
    ramp = shift > 0 ? fixed_shift_left(ramp, 1, 16) : fixed_shift_right(ramp, -shift);
    int32_t linear = fixed_mul(fine, fixed_short_mantissa(u->positive), 16);
    return fixed_shift_right(((ramp + 32768) >> 1) * linear / 32768, -u->positive.shift);
}

static void prepare_hard_swish(unary *u) {
    float fine = u->attrs->input.scale / 128;
    u->positive = fixed_multiplier_of(fine / u->attrs->output.scale);
    u->negative = fixed_multiplier_of(fine / (3.0f / 32768));
}

static int64_t apply_rsqrt(const unary *u, int32_t x) {
    enum { FRACTION_BITS = 20 };
    if (x <= 0) return INT32_MAX;
    fixed_multiplier root = fixed_inverse_sqrt(x), rescale = u->positive;
    root.shift += FRACTION_BITS, rescale.shift -= FRACTION_BITS;
    return fixed_scale(fixed_scale(1, root), rescale);
}

static void prepare_rsqrt(unary *u) {
    u->positive =
        fixed_multiplier_of(1.0 / (sqrtf(u->attrs->input.scale) * u->attrs->output.scale));
    if (u->dtype == TUFA_I16) prepare_real(u);
}

/* In int16, logistic and tanh both interpolate in a table of 65536 * logistic(i / 24). */
static int64_t apply_sigmoid(const unary *u, int32_t x) {
    bool is_tanh = u->attrs->function == LITE_TANH;
    int bits = is_tanh ? 8 : 9, shift = u->positive.shift;
    int64_t position = ((int64_t)x * u->positive.mantissa + (INT64_C(1) << shift >> 1)) >> shift;
    int64_t distance = position < 0 ? -position : position, i = distance >> bits;
    int64_t y = is_tanh ? 0xFFFF << 8 : 0x7FFF << 10;
    if (i < LITE_BYTE_VALUES - 1)
        y = (u->logistic[i] << bits) +
            (distance - (i << bits)) * (u->logistic[i + 1] - u->logistic[i]);
    if (position < 0) y = (65536 << bits) - y - 1;
    return is_tanh ? (y - (1 << 23) + 128) >> 8 : (y + 512) >> 10;
}

static double table_logistic(double i) { return 65536 / (1 + exp(-i / 24)); }

static void prepare_sigmoid(unary *u) {
    u->apply = u->dtype == TUFA_I16 ? apply_sigmoid : apply_real;
    if (u->dtype != TUFA_I16) return;
    for (int i = 0; i < LITE_BYTE_VALUES - 1; i++) {
        double sag = table_logistic(i + 0.5) - (table_logistic(i) + table_logistic(i + 1)) / 2;
        u->logistic[i] = (int32_t)lround(table_logistic(i) + sag / 2);
    }
    u->logistic[LITE_BYTE_VALUES - 1] = UINT16_MAX;

    /* The input is scaled to 3 * 4096 steps for each unit. */
    int exponent, shift = 0;
    double gain = u->attrs->input.scale * 4096.0 * 3;
    if (lite_is_power_of_two(u->attrs->input.scale, &exponent) &&
        (exponent == -12 || (exponent == -11 && u->attrs->function == LITE_TANH)))
        gain = 3 << (exponent + 12);
    for (; gain <= INT16_MAX / 2.0 && shift <= 30; gain *= 2) shift++;
    u->positive = (fixed_multiplier){(int32_t)fmin(gain, INT32_MAX), shift};
}

static const struct {
    void (*prepare)(unary *u);
    unary_function *apply; /* unless `prepare` chooses it */
    float (*real)(const unary *u, float x);
} functions[] = {
    [LITE_REQUANTIZE] = {prepare_slopes, apply_slopes, NULL},
    [LITE_CLAMP] = {prepare_slopes, apply_slopes, NULL},
    [LITE_RESCALE_IN_FLOAT] = {NULL, apply_rescale, NULL},
    [LITE_COMPARABLE] = {prepare_slopes, apply_comparable, NULL},
    [LITE_ABS] = {prepare_slopes, apply_abs, NULL},
    [LITE_LEAKY_RELU] = {prepare_slopes, apply_slopes, NULL},
    [LITE_HARD_SWISH] = {prepare_hard_swish, apply_hard_swish, NULL},
    [LITE_RSQRT] = {prepare_rsqrt, apply_rsqrt, real_rsqrt},
    [LITE_LOGISTIC] = {prepare_sigmoid, NULL, real_logistic},
    [LITE_TANH] = {prepare_sigmoid, NULL, real_tanh},
    [LITE_ELU] = {prepare_real, NULL, real_elu},
    [LITE_GELU] = {prepare_real, NULL, real_gelu},
    [LITE_GELU_TANH] = {prepare_real, NULL, real_gelu_tanh},
    [LITE_EXP] = {prepare_real, NULL, real_exp},
    [LITE_LOG] = {prepare_real, NULL, real_log},
};

/* On its way to or from another dtype, int16 may have a zero point. */
static tufa_status *requantize_shape(const op_types *t) {
    const lite_unary_attrs *a = t->attrs;
    const tufa_dtype from = t->in[0].dtype, to = a->dtype;
    TRY(lite_check_quant("the input", from == TUFA_I16 && to != from ? TUFA_I32 : from, a->input));
    TRY(lite_check_quant("the output", to == TUFA_I16 && to != from ? TUFA_I32 : to, a->output));
    return op_same_shape(t);
}

static tufa_status *unary_shape(const op_types *t) {
    const lite_unary_attrs *a = t->attrs;
    tufa_dtype dtype = t->in[0].dtype;
    int exponent;
    if (a->function == LITE_REQUANTIZE) return requantize_shape(t);
    TRY(lite_check_ends(t, a->input, a->output));
    REQUIRE(dtype != TUFA_I32 && a->dtype == (a->function == LITE_COMPARABLE ? TUFA_I32 : dtype),
            "this function cannot turn %s into %s", dtype_name(dtype), dtype_name(a->dtype));
    if (a->function == LITE_HARD_SWISH)
        REQUIRE(dtype != TUFA_I16 && a->input.scale < 128 * a->output.scale,
                "needs 8-bit numbers, and an output scale above 1/128 of the input's");
    if (dtype == TUFA_I16 && (a->function == LITE_LOGISTIC || a->function == LITE_TANH))
        REQUIRE(lite_is_power_of_two(a->output.scale, &exponent) && exponent == -15,
                "the scale of the output must be 1/32768");
    return op_same_shape(t);
}

static tufa_status *unary_eval(op_call *call) {
    const lite_unary_attrs *a = call->attrs;
    const tensor *x = &call->in[0];
    unary u = {a, x->dtype, functions[a->function].apply, .real = functions[a->function].real};
    if (functions[a->function].prepare) functions[a->function].prepare(&u);
    lite_range range = lite_activation_range(a->activation, a->dtype, a->output);

    /* A byte has few values, so many bytes are looked up. */
    int64_t table[LITE_BYTE_VALUES], run[LITE_RUN], lowest = lite_dtype_range(x->dtype).low;
    bool by_table = dtype_size(x->dtype) == 1 && x->count > LITE_BYTE_VALUES;
    for (int i = 0; by_table && i < LITE_BYTE_VALUES; i++)
        table[i] = u.apply(&u, (int32_t)(lowest + i - a->input.zero_point));

    for (int64_t first = 0; first < x->count; first += LITE_RUN) {
        int64_t count = int_min(LITE_RUN, x->count - first);
        tensor_load_ints(x, first, count, run);
        for (int64_t i = 0; i < count; i++) {
            int32_t centred = (int32_t)(run[i] - a->input.zero_point);
            REQUIRE(centred >= 0 || a->function != LITE_RSQRT, "an input is negative");
            int64_t y = by_table ? table[run[i] - lowest] : u.apply(&u, centred);
            run[i] = lite_clamp(y + a->output.zero_point, range);
        }
        tensor_store_ints(&call->out[0], first, count, run);
    }
    return NULL;
}

const op_def op_lite_unary = {
    .name = "LiteUnary",
    .inputs = OP_ARGS(ARG("input", DTYPES_LITE | DTYPE(I32))),
    .outputs =
        OP_ARGS(ARG("output", DTYPES_LITE | DTYPE(I32), 0, ARG_DTYPE(lite_unary_attrs, dtype))),
    .attrs =
        OP_ATTRS(lite_unary_attrs,
                 OP_ENUM(lite_unary_attrs, function,
                         "REQUANTIZE CLAMP RESCALE_IN_FLOAT COMPARABLE ABS LEAKY_RELU "
                         "HARD_SWISH RSQRT LOGISTIC TANH ELU GELU GELU_TANH EXP LOG"),
                 LITE_ACTIVATION_ATTR(lite_unary_attrs), LITE_QUANT_ATTRS(lite_unary_attrs, input),
                 LITE_QUANT_ATTRS(lite_unary_attrs, output), OP_ATTR(lite_unary_attrs, alpha, 0),
                 OP_ATTR(lite_unary_attrs, dtype)),
    .traits = OP_ANY_RANK,
    .shape = unary_shape,
    .eval = unary_eval,
};
