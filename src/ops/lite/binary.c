/* Functions of two quantized numbers, with broadcasting. */
#include "ops/lite/binary.h"

#include <math.h>

#include "ops/ops.h"
#include "tensor/walk.h"

/* A multiplier that is exactly one rounding shift. */
static fixed_multiplier shift_between(float from, float to) {
    int from_exponent, to_exponent;
    lite_is_power_of_two(from, &from_exponent), lite_is_power_of_two(to, &to_exponent);
    return (fixed_multiplier){INT32_MAX, (int)int_clamp(from_exponent - to_exponent, -31, 15)};
}

/* Which steps are taken in float, and which in double, shows in the last bit. */
lite_multipliers lite_binary_multipliers(const lite_binary_attrs *a, tufa_dtype dtype) {
    float x = a->x.scale, y = a->y.scale, output = a->output.scale;
    if (a->function == LITE_DIV)
        return (lite_multipliers){.output = fixed_multiplier_of(x / (y * output))};
    if (a->function == LITE_MUL || a->function == LITE_PRELU)
        return (lite_multipliers){.x = fixed_multiplier_of(x / output),
                                  .output = fixed_multiplier_of(x * y / output)};
    if (a->by_shifts)
        return (lite_multipliers){
            1, shift_between(x, output), shift_between(y, output), {INT32_MAX, 0}};
    bool squares = a->function == LITE_SQUARED_DIFFERENCE;
    int32_t gain = dtype == TUFA_I16 ? (squares ? 1 : 1 << 15) : (squares ? 1 << 7 : 1 << 20);
    double common = 2 * fmaxf(x, y), unit = common / gain;
    return (lite_multipliers){gain, fixed_multiplier_of(x / common),
                              fixed_multiplier_of(y / common),
                              fixed_multiplier_of((squares ? unit * unit : unit) / output)};
}

static int32_t divide(int32_t x, int32_t y, fixed_multiplier output) {
    if (y < 0) x = -x, y = -y;
    fixed_multiplier inverse = fixed_reciprocal(y, 31);
    int room = __builtin_clrsb(x);
    output.shift += inverse.shift - room;
    return fixed_scale(fixed_scale(x, (fixed_multiplier){inverse.mantissa, room}), output);
}

static inline int32_t apply(int function, const lite_multipliers *m, int32_t x, int32_t y) {
    if (function == LITE_DIV) return divide(x, y, m->output);
    if (function == LITE_PRELU && x >= 0) return fixed_scale(x, m->x);
    if (function == LITE_PRELU || function == LITE_MUL) return fixed_scale(x * y, m->output);
    int64_t left = fixed_scale(x * m->gain, m->x), right = fixed_scale(y * m->gain, m->y);
    int64_t sum = function == LITE_ADD ? left + right : left - right;
    if (function == LITE_SQUARED_DIFFERENCE) sum = (int32_t)sum * (int64_t)(int32_t)sum;
    return fixed_scale((int32_t)sum, m->output);
}

static tufa_status *binary_shape(const op_types *t) {
    const lite_binary_attrs *a = t->attrs;
    TRY(lite_check_ends(t, a->x, a->output));
    TRY(lite_check_quant("the second input", t->in[1].dtype, a->y));
    return shape_broadcast(&t->in[0].shape, &t->in[1].shape, &t->out[0].shape);
}

/* A step is 1, or 0 where the operand is broadcast. */
static void load(const tensor *t, int64_t at, int64_t step, int64_t count, int64_t *out) {
    tensor_load_ints(t, at, step ? count : 1, out);
    for (int64_t i = 1; !step && i < count; i++) out[i] = out[0];
}

static tufa_status *binary_eval(op_call *call) {
    const lite_binary_attrs *a = call->attrs;
    const tensor *out = &call->out[0];
    lite_multipliers m = lite_binary_multipliers(a, out->dtype);
    lite_range range = lite_activation_range(a->activation, out->dtype, a->output);
    tensor_walk w = walk_over(&out->shape);
    walk_add_broadcast(&w, &call->in[0].shape);
    walk_add_broadcast(&w, &call->in[1].shape);
    WALK_EACH(&w) {
        for (int64_t first = 0; first < w.length; first += LITE_RUN) {
            int64_t x[LITE_RUN], y[LITE_RUN], count = int_min(LITE_RUN, w.length - first);
            load(&call->in[0], w.at[0] + first * w.step[0], w.step[0], count, x);
            load(&call->in[1], w.at[1] + first * w.step[1], w.step[1], count, y);
            for (int64_t i = 0; i < count; i++) {
                int32_t left = x[i] - a->x.zero_point, right = y[i] - a->y.zero_point;
                REQUIRE(right != 0 || a->function != LITE_DIV, "division by zero");
                x[i] =
                    lite_clamp(apply(a->function, &m, left, right) + a->output.zero_point, range);
            }
            tensor_store_ints(out, w.first + first, count, x);
        }
    }
    return NULL;
}

const op_def op_lite_binary = {
    .name = "LiteBinary",
    .inputs = OP_ARGS(ARG("x", DTYPES_LITE, ARG_T), ARG("y", DTYPES_LITE, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(
        lite_binary_attrs,
        OP_ENUM(lite_binary_attrs, function, "ADD SUB SQUARED_DIFFERENCE MUL DIV PRELU"),
        LITE_ACTIVATION_ATTR(lite_binary_attrs), LITE_QUANT_ATTRS(lite_binary_attrs, x),
        LITE_QUANT_ATTRS(lite_binary_attrs, y), LITE_QUANT_ATTRS(lite_binary_attrs, output),
        OP_ATTR(lite_binary_attrs, by_shifts, false)),
    .traits = OP_ANY_RANK,
    .shape = binary_shape,
    .eval = binary_eval,
};
