/* QuantizeAndDequantize: rounding floats to a grid that is symmetric about zero. */
#include <float.h>
#include <math.h>

#include "ops/grad.h"
#include "ops/quantize/ranges.h"

enum { HALF_TO_EVEN, HALF_UP };
enum { INPUT, INPUT_MIN, INPUT_MAX, NUM_BITS };

typedef struct {
    bool signed_input, range_given, narrow_range;
    int64_t num_bits, axis;
    int round_mode;
    float input_min, input_max; /* of the first version, where they are not operands */
} round_trip_attrs;

static tufa_status *round_trip_shape(const op_types *t) {
    const round_trip_attrs *attrs = t->attrs;
    TRY(attrs->range_given ? ranges_check(t, INPUT_MIN, attrs->axis)
                           : ranges_check_axis(t, attrs->axis));
    return op_same_shape(t);
}

/* One step of arithmetic in the input's dtype. */
static double in_dtype(const op_call *call, double x) {
    return call->in[INPUT].dtype == TUFA_F32 ? (float)x : x;
}

typedef struct {
    double min, max, scale, step;
} grid;

/* One end of the range stays, and the other moves out to fit the same step. */
static void fit_grid(const op_call *call, int64_t bits, grid *g) {
    const round_trip_attrs *attrs = call->attrs;
    double levels = ldexp(1, (int)bits - attrs->signed_input);
    double lowest = in_dtype(call, attrs->signed_input ? attrs->narrow_range - levels : 0),
           highest = in_dtype(call, levels - 1);
    double largest = call->in[INPUT].dtype == TUFA_F32 ? FLT_MAX : DBL_MAX;
    double by_min = lowest * g->min > 0 ? in_dtype(call, lowest / g->min) : largest;
    double by_max = highest * g->max > 0 ? in_dtype(call, highest / g->max) : largest;
    g->scale = fmin(by_min, by_max);
    g->step = in_dtype(call, by_min < by_max ? g->min / lowest : g->max / highest);
    if (by_min < by_max) g->max = in_dtype(call, highest * g->step);
    else g->min = in_dtype(call, lowest * g->step);
}

static tufa_status *find_range(const op_call *call, const double *x, range_layout layout, int64_t c,
                               grid *g) {
    if (((const round_trip_attrs *)call->attrs)->range_given) {
        *g = (grid){.min = tensor_real(&call->in[INPUT_MIN], c),
                    .max = tensor_real(&call->in[INPUT_MAX], c)};
        REQUIRE(layout.channels > 1 || g->min <= g->max, "input_min is greater than input_max");
        return NULL;
    }
    *g = (grid){.min = INFINITY, .max = -INFINITY};
    RANGES_EACH(i, layout, c) g->min = fmin(g->min, x[i]), g->max = fmax(g->max, x[i]);
    return NULL;
}

static tufa_status *round_trip_eval(op_call *call) {
    const round_trip_attrs *attrs = call->attrs;
    int64_t bits = call->in_count > NUM_BITS ? tensor_int(&call->in[NUM_BITS], 0) : attrs->num_bits;
    REQUIRE(bits > 0 && bits < 63 - attrs->signed_input, "num_bits cannot be %" PRId64, bits);
    range_layout layout = ranges_layout(&call->in[INPUT], attrs->axis);
    double *x;
    TRY(tensor_reals(&call->in[INPUT], call->scratch, &x));
    for (int64_t c = 0; c < layout.channels; c++) {
        grid g;
        TRY(find_range(call, x, layout, c, &g));
        fit_grid(call, bits, &g);
        RANGES_EACH(i, layout, c) {
            double steps = in_dtype(
                call, (attrs->range_given ? ranges_clamp(x[i], g.min, g.max) : x[i]) * g.scale);
            x[i] =
                (attrs->round_mode == HALF_UP ? floor(in_dtype(call, steps + 0.5)) : rint(steps)) *
                g.step;
        }
    }
    tensor_store_reals(&call->out[0], 0, layout.count, x);
    return NULL;
}

static tufa_status *gradient_shape(const op_types *t) {
    TRY(op_expect_shape(t, 1, &t->in[0].shape));
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = t->in[i + 1].shape;
    return ranges_check(t, 2, ((const round_trip_attrs *)t->attrs)->axis);
}

static tufa_status *gradient_eval(op_call *call) {
    range_layout layout =
        ranges_layout(&call->in[0], ((const round_trip_attrs *)call->attrs)->axis);
    double *dy, *x;
    TRY(tensor_reals(&call->in[0], call->scratch, &dy));
    TRY(tensor_reals(&call->in[1], call->scratch, &x));
    for (int64_t c = 0; c < layout.channels; c++) {
        double min = tensor_real(&call->in[2], c), max = tensor_real(&call->in[3], c);
        RANGES_EACH(i, layout, c) dy[i] *= x[i] >= min && x[i] <= max;
    }
    tensor_store_reals(&call->out[0], 0, layout.count, dy);
    for (int i = 1; i < call->out_count; i++) tensor_zero(&call->out[i]);
    return NULL;
}

/* The gradient passes straight through: in version 4, only within the range. */
static void round_trip_grad(op_grad *g) {
    g->dx[INPUT] = g->op->def != &op_quantize_and_dequantize_v4
                       ? g->dy[0]
                       : MAKE_WITH(quantize_and_dequantize_grad, g->op->attrs, g->dy[0],
                                   g->x[INPUT], g->x[INPUT_MIN], g->x[INPUT_MAX]);
    for (int i = INPUT_MIN; i <= INPUT_MAX; i++) g->dx[i] = grad_zeros_like(g, g->x[i]);
}

#define FLOATS(name) ARG(name, DTYPE(F32) | DTYPE(F64), ARG_T)
#define OPERANDS FLOATS("input"), FLOATS("input_min"), FLOATS("input_max")
#define AXIS OP_ATTR(round_trip_attrs, axis, RANGES_WHOLE)
#define ROUND_TRIP(...)                                                                      \
    .outputs = OP_ARGS(FLOATS("output")),                                                    \
    .attrs = OP_ATTRS(round_trip_attrs, AXIS, OP_ATTR(round_trip_attrs, signed_input, true), \
                      OP_ATTR(round_trip_attrs, narrow_range, false), __VA_ARGS__),          \
    .traits = OP_SYMBOLIC, .shape = round_trip_shape, .eval = round_trip_eval,               \
    .grad = round_trip_grad

#define WITH_FIXED_BITS                                       \
    .inputs = OP_ARGS(OPERANDS),                              \
    ROUND_TRIP(OP_ATTR(round_trip_attrs, num_bits, 8),        \
               OP_ATTR(round_trip_attrs, range_given, false), \
               OP_ENUM(round_trip_attrs, round_mode, "HALF_TO_EVEN HALF_UP", HALF_TO_EVEN))

const op_def op_quantize_and_dequantize_v2 = {.name = "QuantizeAndDequantizeV2", WITH_FIXED_BITS};
const op_def op_quantize_and_dequantize_v4 = {.name = "QuantizeAndDequantizeV4", WITH_FIXED_BITS};

static void v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    round_trip_attrs attrs = *(const round_trip_attrs *)op->attrs;
    tufa_dtype dtype = op->in[INPUT]->type.dtype;
    ir_value *min = ir_scalar(b, dtype, attrs.input_min),
             *max = ir_scalar(b, dtype, attrs.input_max);
    attrs.axis = RANGES_WHOLE;
    results[0] = IR_BUILD(b, &op_quantize_and_dequantize_v2, &attrs, op->in[INPUT], min, max);
}

const op_def op_quantize_and_dequantize_v1 = {
    .name = "QuantizeAndDequantize",
    .inputs = OP_ARGS(FLOATS("input")),
    .outputs = OP_ARGS(FLOATS("output")),
    .attrs = OP_ATTRS(
        round_trip_attrs, OP_ATTR(round_trip_attrs, signed_input, true),
        OP_ATTR(round_trip_attrs, num_bits, 8), OP_ATTR(round_trip_attrs, range_given, false),
        OP_ATTR(round_trip_attrs, input_min, 0), OP_ATTR(round_trip_attrs, input_max, 0)),
    .expand = v1_expand,
};

const op_def op_quantize_and_dequantize_v3 = {
    .name = "QuantizeAndDequantizeV3",
    .inputs = OP_ARGS(OPERANDS, ARG("num_bits", DTYPE(I32), ARG_RANK(0))),
    ROUND_TRIP(OP_ATTR(round_trip_attrs, range_given, true)),
};

const op_def op_quantize_and_dequantize_grad = {
    .name = "QuantizeAndDequantizeV4Grad",
    .inputs = OP_ARGS(FLOATS("gradients"), OPERANDS),
    .outputs = OP_ARGS(FLOATS("input_backprop"), FLOATS("input_min_backprop"),
                       FLOATS("input_max_backprop")),
    .attrs = OP_ATTRS(round_trip_attrs, AXIS),
    .traits = OP_SYMBOLIC,
    .shape = gradient_shape,
    .eval = gradient_eval,
};
