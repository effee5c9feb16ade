/* Rounding floats to the grid of a quantized type, as quantization-aware training does. Each step
 * is in float32 and in TensorFlow's order, since it decides which way a value goes. */
#include "ops/quantize/fake_quant.h"

#include <math.h>

#include "ops/grad.h"
#include "ops/quantize/ranges.h"

typedef enum { RANGE_IN_ATTRS, RANGE_IN_OPERANDS, RANGE_PER_CHANNEL } range_source;

static range_source source_of(const op_def *def) { return *(const range_source *)def->row; }

static int64_t axis_of(const op_def *def, const tensor_shape *shape) {
    return source_of(def) == RANGE_PER_CHANNEL ? shape->rank - 1 : RANGES_WHOLE;
}

static tufa_status *fake_quant_shape(const op_types *t) {
    const fake_quant_attrs *attrs = t->attrs;
    REQUIRE(attrs->num_bits >= 2 && attrs->num_bits <= 16, "num_bits must be in [2, 16]");
    t->out[0].shape = t->in[0].shape;
    if (source_of(t->def) != RANGE_IN_ATTRS)
        return ranges_check(t, t->in_count - 2, axis_of(t->def, &t->in[0].shape));
    REQUIRE(attrs->min < attrs->max, "min must be less than max");
    return NULL;
}

static tufa_status *gradient_shape(const op_types *t) {
    for (int i = 1; i < t->out_count; i++) t->out[i].shape = t->in[i + 1].shape;
    TRY(op_expect_shape(t, 1, &t->in[0].shape));
    return fake_quant_shape(t);
}

fake_quant_grid fake_quant_grid_of(const fake_quant_attrs *attrs, float min, float max) {
    float lowest = attrs->narrow_range, highest = (float)((1 << attrs->num_bits) - 1);
    float step = (max - min) / (highest - lowest), inverse_step = (highest - lowest) / (max - min);
    float zero = roundf((float)ranges_clamp(lowest - min / step, lowest, highest));
    float first = (lowest - zero) * step;
    return (fake_quant_grid){first,
                             (highest - zero) * step,
                             step,
                             inverse_step,
                             floorf(-first * inverse_step + 0.5f),
                             min == 0 && max == 0};
}

static fake_quant_grid grid_of(const op_call *call, int64_t channel) {
    const fake_quant_attrs *attrs = call->attrs;
    if (source_of(call->op->def) == RANGE_IN_ATTRS)
        return fake_quant_grid_of(attrs, attrs->min, attrs->max);
    return fake_quant_grid_of(attrs, (float)tensor_real(&call->in[call->in_count - 2], channel),
                              (float)tensor_real(&call->in[call->in_count - 1], channel));
}

static tufa_status *fake_quant_eval(op_call *call) {
    range_layout layout = ranges_layout(&call->in[0], axis_of(call->op->def, &call->in[0].shape));
    bool divides = source_of(call->op->def) == RANGE_IN_OPERANDS;
    const float *x = call->in[0].data;
    float *y = call->out[0].data;
    for (int64_t c = 0; c < layout.channels; c++) {
        fake_quant_grid g = grid_of(call, c);
        RANGES_EACH(i, layout, c) {
            float above = (float)ranges_clamp(x[i], g.min, g.max) - g.min;
            float steps = divides ? above / g.step : above * g.inverse_step;
            y[i] = g.is_unset ? 0 : floorf(steps - g.zero + 0.5f) * g.step;
        }
    }
    return NULL;
}

/* What falls outside the range goes to the end that it passed. */
static tufa_status *gradient_eval(op_call *call) {
    range_layout layout = ranges_layout(&call->in[0], axis_of(call->op->def, &call->in[0].shape));
    const float *dy = call->in[0].data, *x = call->in[1].data;
    float *dx = call->out[0].data;
    for (int64_t c = 0; c < layout.channels; c++) {
        fake_quant_grid g = grid_of(call, c);
        double ends[2] = {0};
        RANGES_EACH(i, layout, c) {
            dx[i] = dy[i] * (float)(g.is_unset || (x[i] >= g.min && x[i] <= g.max));
            if (!g.is_unset && (x[i] < g.min || x[i] > g.max)) ends[x[i] > g.max] += dy[i];
        }
        for (int k = 1; k < call->out_count; k++) tensor_set_real(&call->out[k], c, ends[k - 1]);
    }
    return NULL;
}

/* As in training, the rounding is passed straight through. */
static void fake_quant_rule(op_grad *g) {
    static const op_def *const backward[] = {
        [RANGE_IN_ATTRS] = &op_fake_quant_with_min_max_args_gradient,
        [RANGE_IN_OPERANDS] = &op_fake_quant_with_min_max_vars_gradient,
        [RANGE_PER_CHANNEL] = &op_fake_quant_with_min_max_vars_per_channel_gradient,
    };
    const ir_op *op = g->op;
    ir_value *in[4] = {g->dy[0]};
    mem_copy(in + 1, g->x, (size_t)op->in_count * sizeof(ir_value *));
    ir_op *back = ir_build(g->b, backward[source_of(op->def)], op->attrs, in, op->in_count + 1);
    for (int i = 0; i < op->in_count; i++) g->dx[i] = ir_result(back, i);
}

#define FLOATS(name) ARG(name, DTYPE(F32))
#define RANGE(rank) ARG("min", DTYPE(F32), ARG_RANK(rank)), ARG("max", DTYPE(F32), ARG_RANK(rank))
#define GRID_ROWS \
    OP_ATTR(fake_quant_attrs, num_bits, 8), OP_ATTR(fake_quant_attrs, narrow_range, false)
#define ARGS                                                                           \
    .attrs = OP_ATTRS(fake_quant_attrs, GRID_ROWS, OP_ATTR(fake_quant_attrs, min, -6), \
                      OP_ATTR(fake_quant_attrs, max, 6)),                              \
    .row = &(const range_source) {                                                     \
        RANGE_IN_ATTRS                                                                 \
    }
#define VARS(source) \
    .attrs = OP_ATTRS(fake_quant_attrs, GRID_ROWS), .row = &(const range_source) { source }
#define FORWARD(...)                                                                         \
    .inputs = OP_ARGS(FLOATS("inputs"), __VA_ARGS__), .outputs = OP_ARGS(FLOATS("outputs")), \
    .traits = OP_SYMBOLIC, .shape = fake_quant_shape, .eval = fake_quant_eval,               \
    .grad = fake_quant_rule
#define GRADIENT(...)                                                                             \
    .inputs = OP_ARGS(FLOATS("gradients"), FLOATS("inputs"), __VA_ARGS__), .traits = OP_SYMBOLIC, \
    .shape = gradient_shape, .eval = gradient_eval
#define THREE_GRADIENTS \
    OP_ARGS(FLOATS("backprops_wrt_input"), FLOATS("backprop_wrt_min"), FLOATS("backprop_wrt_max"))

const op_def op_fake_quant_with_min_max_args = {.name = "FakeQuantWithMinMaxArgs", FORWARD(), ARGS};

const op_def op_fake_quant_with_min_max_vars = {
    .name = "FakeQuantWithMinMaxVars",
    FORWARD(RANGE(0)),
    VARS(RANGE_IN_OPERANDS),
};

const op_def op_fake_quant_with_min_max_vars_per_channel = {
    .name = "FakeQuantWithMinMaxVarsPerChannel",
    FORWARD(RANGE(1)),
    VARS(RANGE_PER_CHANNEL),
};

const op_def op_fake_quant_with_min_max_args_gradient = {
    .name = "FakeQuantWithMinMaxArgsGradient",
    GRADIENT(),
    .outputs = OP_ARGS(FLOATS("backprops")),
    ARGS,
};

const op_def op_fake_quant_with_min_max_vars_gradient = {
    .name = "FakeQuantWithMinMaxVarsGradient",
    GRADIENT(RANGE(0)),
    .outputs = THREE_GRADIENTS,
    VARS(RANGE_IN_OPERANDS),
};

const op_def op_fake_quant_with_min_max_vars_per_channel_gradient = {
    .name = "FakeQuantWithMinMaxVarsPerChannelGradient",
    GRADIENT(RANGE(1)),
    .outputs = THREE_GRADIENTS,
    VARS(RANGE_PER_CHANNEL),
};
