/* Between floats and TensorFlow's quantized dtypes, whose range travels beside them. */
#include <float.h>
#include <math.h>

#include "ops/ops.h"
#include "ops/quantize/ranges.h"

/* The first two spread the range over all levels, and MIN_FIRST also keeps zero on one. SCALED maps
 * zero to zero. */
enum { MIN_COMBINED, MIN_FIRST, SCALED };
enum { HALF_AWAY_FROM_ZERO, HALF_TO_EVEN };

typedef struct {
    tufa_dtype T, dtype;
    int mode, round_mode;
    bool narrow_range;
    int64_t axis;
    float ensure_minimum_range;
} quantize_attrs;

typedef struct {
    float min, max;
    double lowest, highest; /* level */
} quantized_range;

static quantized_range range_of(const op_call *call, tufa_dtype dtype, int64_t channel) {
    const quantize_attrs *attrs = call->attrs;
    double levels = ldexp(1, 8 * (int)dtype_size(dtype));
    double lowest = dtype_in(dtype, DTYPE(QU8) | DTYPE(QU16)) ? 0 : -levels / 2;
    return (quantized_range){
        (float)tensor_real(&call->in[1], channel), (float)tensor_real(&call->in[2], channel),
        lowest + (attrs->mode == SCALED && attrs->narrow_range), lowest + levels - 1};
}

static tufa_status *quantize_shape(const op_types *t) {
    const quantize_attrs *attrs = t->attrs;
    REQUIRE(attrs->mode == SCALED || attrs->round_mode == HALF_AWAY_FROM_ZERO,
            "HALF_TO_EVEN needs the mode SCALED");
    REQUIRE(attrs->mode != MIN_FIRST || attrs->axis == RANGES_WHOLE,
            "the mode MIN_FIRST cannot have an axis");
    TRY(ranges_check(t, 1, attrs->axis));
    t->out[0].shape = t->in[0].shape;
    for (int i = 1; i < t->out_count; i++)
        t->out[i].shape = attrs->axis == RANGES_WHOLE ? SHAPE_SCALAR : t->in[i].shape;
    return NULL;
}

/* Widens a range to take in zero and have some width, and gives the levels for each unit of it. */
static float fit_range(const quantize_attrs *attrs, quantized_range *r) {
    float least = fmaxf(1, fmaxf(fabsf(r->min), fabsf(r->max))) * attrs->ensure_minimum_range;
    r->min = fminf(r->min, 0);
    r->max = fmaxf(fmaxf(r->max, r->min + least), 0);
    if (attrs->mode != SCALED) return (float)((r->highest - r->lowest) / (r->max - r->min));
    float lowest = (float)r->lowest, highest = (float)r->highest;
    float scale = fminf(lowest * r->min > 0 ? lowest / r->min : FLT_MAX,
                        r->max > 0 ? highest / r->max : FLT_MAX);
    r->min = lowest / scale, r->max = highest / scale;
    return scale;
}

static float level_of(const quantize_attrs *attrs, const quantized_range *r, float scale, float x) {
    float lowest = (float)r->lowest, inside = (float)ranges_clamp(x, r->min, r->max);
    if (attrs->mode == SCALED)
        return attrs->round_mode == HALF_TO_EVEN ? rintf(inside * scale) : roundf(inside * scale);
    if (attrs->mode == MIN_COMBINED)
        return lowest ? roundf((inside - r->min) * scale + lowest)
                      : floorf((inside - r->min) * scale + 0.5f);
    float level = roundf(x * scale) - (roundf(r->min * scale) - lowest);
    return (float)ranges_clamp(level, lowest, fmin(r->highest, nextafterf(0x1p31f, 0)));
}

static tufa_status *quantize_eval(op_call *call) {
    const quantize_attrs *attrs = call->attrs;
    range_layout layout = ranges_layout(&call->in[0], attrs->axis);
    const float *x = call->in[0].data;
    for (int64_t c = 0; c < layout.channels; c++) {
        quantized_range r = range_of(call, attrs->T, c);
        REQUIRE(!(r.max < r.min), "max_range is less than min_range");
        float scale = fit_range(attrs, &r);
        RANGES_EACH(i, layout, c)
            tensor_set_real(&call->out[0], i, level_of(attrs, &r, scale, x[i]));
        tensor_set_real(&call->out[1], c, r.min);
        tensor_set_real(&call->out[2], c, r.max);
    }
    return NULL;
}

/* A level stands for (level + shift) * step + base. */
typedef struct {
    float shift, step, base;
} level_line;

static level_line line_of(int mode, const quantized_range *r) {
    float lowest = (float)r->lowest, step = (float)((r->max - r->min) / (r->highest - r->lowest));
    if (mode == MIN_COMBINED) return (level_line){-lowest, step, r->min};
    if (mode == MIN_FIRST)
        return (level_line){
            0, step, (r->max == r->min ? r->min : roundf(r->min / step) * step) - lowest * step};
    step = r->max / (float)r->highest;
    return (level_line){.step = lowest < 0 ? fmaxf(r->min / lowest, step) : step};
}

static tufa_status *dequantize_eval(op_call *call) {
    const quantize_attrs *attrs = call->attrs;
    range_layout layout = ranges_layout(&call->in[0], attrs->axis);
    double *x;
    TRY(tensor_reals(&call->in[0], call->scratch, &x));
    for (int64_t c = 0; c < layout.channels; c++) {
        quantized_range r = range_of(call, call->in[0].dtype, c);
        level_line line = line_of(attrs->mode, &r);
        RANGES_EACH(i, layout, c) x[i] = ((float)x[i] + line.shift) * line.step + line.base;
    }
    tensor_store_reals(&call->out[0], 0, layout.count, x);
    return NULL;
}

#define FLOATS(name) ARG(name, DTYPE(F32))
#define SHARED_ROWS                                                               \
    OP_ENUM(quantize_attrs, mode, "MIN_COMBINED MIN_FIRST SCALED", MIN_COMBINED), \
        OP_ATTR(quantize_attrs, narrow_range, false), OP_ATTR(quantize_attrs, axis, RANGES_WHOLE)

const op_def op_quantize = {
    .name = "QuantizeV2",
    .inputs = OP_ARGS(FLOATS("input"), FLOATS("min_range"), FLOATS("max_range")),
    .outputs = OP_ARGS(ARG("output", DTYPES_QUANTIZED, 0, ARG_DTYPE(quantize_attrs, T)),
                       FLOATS("output_min"), FLOATS("output_max")),
    .attrs = OP_ATTRS(quantize_attrs, SHARED_ROWS, OP_ATTR(quantize_attrs, T),
                      OP_ENUM(quantize_attrs, round_mode, "HALF_AWAY_FROM_ZERO HALF_TO_EVEN",
                              HALF_AWAY_FROM_ZERO),
                      OP_ATTR(quantize_attrs, ensure_minimum_range, 0.01f)),
    .traits = OP_SYMBOLIC,
    .shape = quantize_shape,
    .eval = quantize_eval,
};

const op_def op_dequantize = {
    .name = "Dequantize",
    .inputs = OP_ARGS(ARG("input", DTYPES_QUANTIZED), FLOATS("min_range"), FLOATS("max_range")),
    .outputs =
        OP_ARGS(ARG("output", DTYPE(F32) | DTYPE(BF16), 0, ARG_DTYPE(quantize_attrs, dtype))),
    .attrs = OP_ATTRS(quantize_attrs, SHARED_ROWS, OP_ATTR(quantize_attrs, dtype, TUFA_F32)),
    .traits = OP_SYMBOLIC,
    .shape = quantize_shape,
    .eval = dequantize_eval,
};
