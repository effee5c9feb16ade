/* Convolutions and their gradients. Each is one sum of products over an input, a filter and an
 * output, and they differ in which of the three receives it. */
#include "ops/grad.h"
#include "ops/nn/window.h"

typedef enum { CONV_INPUT, CONV_FILTER, CONV_OUTPUT } conv_part; /* in the order of operands */

typedef struct {
    conv_part result;
    bool depthwise;
} conv_row;

/* Each group of input channels feeds its own group of output channels. A depthwise filter
 * [h, w, channels, multiplier] is laid out as one with a group for each input channel. */
typedef struct {
    window_geometry window;
    int64_t groups, group_inputs, outputs;
} conv_geometry;

static tufa_status *conv_resolve(const conv_row *row, const window_attrs *attrs,
                                 const tensor_shape *input, const tensor_shape *filter,
                                 conv_geometry *out) {
    TRY(window_resolve(attrs, input, filter->dims, &out->window));
    int64_t channels = out->window.channels;
    int64_t depth = filter->dims[filter->rank - 2], last = shape_last(filter);
    out->group_inputs = row->depthwise ? 1 : depth;
    out->outputs = row->depthwise ? dim_mul(depth, last) : last;
    out->groups = DIM_UNKNOWN;
    if (!dim_is_known(channels) || !dim_is_known(depth)) return NULL;
    REQUIRE(row->depthwise ? channels == depth : channels && depth && channels % depth == 0,
            "a filter of shape %s does not suit an input of %" PRId64 " channels",
            SHAPE_TEXT(filter), channels);
    out->groups = channels / out->group_inputs;
    REQUIRE(row->depthwise || !dim_is_known(last) || last % out->groups == 0,
            "%" PRId64 " output channels do not divide into %" PRId64 " groups", last, out->groups);
    return NULL;
}

/* The shape of a gradient's result, from the sizes that stand in its place. */
static tufa_status *gradient_shape(const op_types *t, conv_part part, tensor_shape *out) {

    const tensor_shape *dy = &t->in[CONV_OUTPUT].shape, *filter = &t->in[CONV_FILTER].shape;

    TRY(ir_type_as_shape(&t->in[part], out));
    if (out->rank == RANK_UNKNOWN) return shape_of_rank(dy->rank, out);
    if (t->def == &op_conv2d_backprop_input && out->rank == 2) { /* just a height and a width */
        int format = ((const window_attrs *)t->attrs)->data_format;
        TRY(shape_insert(out, 0, dy->dims[0]));
        TRY(shape_insert(out, format_channel_axis(format, 4), filter->dims[2]));
    }
    REQUIRE(out->rank == dy->rank, "sizes %s must have %d items", SHAPE_TEXT(out), dy->rank);
    return shape_check(out);
}

static tufa_status *conv_shape(const op_types *t) {
    const conv_row *row = t->def->row;
    tensor_shape shapes[] = {t->in[CONV_INPUT].shape, t->in[CONV_FILTER].shape, SHAPE_UNKNOWN};
    if (row->result != CONV_OUTPUT) TRY(gradient_shape(t, row->result, &shapes[row->result]));
    conv_geometry g;
    TRY(conv_resolve(row, t->attrs, &shapes[CONV_INPUT], &shapes[CONV_FILTER], &g));
    shapes[CONV_OUTPUT] = window_output_shape(&g.window, g.outputs);
    if (row->result != CONV_OUTPUT) TRY(op_expect_shape(t, CONV_OUTPUT, &shapes[CONV_OUTPUT]));
    t->out[0].shape = shapes[row->result];
    return NULL;
}

/* y += a * x. The fixed inner count is what lets the compiler use vectors. */
static inline void add_scaled(double *restrict y, double a, const double *restrict x, int64_t n) {
    enum { BLOCK = 4 };
    int64_t i = 0;
    for (; i + BLOCK <= n; i += BLOCK) {
#pragma GCC unroll BLOCK
        for (int j = 0; j < BLOCK; j++) y[i + j] += a * x[i + j];
    }
    for (; i < n; i++) y[i] += a * x[i];
}

static inline double dot(const double *a, const double *b, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

/* The products that join one input pixel to one output pixel through one place in the filter. */
static void conv_tap(conv_part result, const conv_geometry *g, int64_t width, double *x, double *w,
                     double *y) {
    for (int64_t group = 0; group < g->groups; group++, w += width, y += width)
        for (int64_t c = 0; c < g->group_inputs; c++, x++) {
            double *weights = w + c * g->outputs;
            if (result == CONV_OUTPUT) add_scaled(y, *x, weights, width);
            else if (result == CONV_FILTER) add_scaled(weights, *x, y, width);
            else *x += dot(weights, y, width);
        }
}

static tufa_status *conv_eval(op_call *call) {
    const conv_row *row = call->op->def->row;
    const window_attrs *attrs = call->attrs;
    const int formats[] = {attrs->data_format, FORMAT_NHWC, attrs->data_format};
    const tensor *parts[3];
    double *data[3];
    for (conv_part i = CONV_INPUT; i <= CONV_OUTPUT; i++) {
        parts[i] = i == row->result ? &call->out[0] : &call->in[i];
        if (i == row->result) TRY_NEW(data[i], call->scratch, parts[i]->count);
        else TRY(format_load(parts[i], formats[i], call->scratch, &data[i]));
    }
    conv_geometry g;
    window_walk w;
    TRY(conv_resolve(row, attrs, &parts[CONV_INPUT]->shape, &parts[CONV_FILTER]->shape, &g));
    TRY(window_walk_start(&g.window, call->scratch, &w));
    int64_t width = g.outputs / g.groups;
    while (width && window_next(&w)) {
        TRY(caps_check_time());
        WINDOW_EACH_TAP(tap, &w)
            conv_tap(row->result, &g, width, data[CONV_INPUT] + tap->pixel * g.window.channels,
                     data[CONV_FILTER] + tap->place * g.group_inputs * g.outputs,
                     data[CONV_OUTPUT] + w.pixel * g.outputs);
    }
    return format_store(&call->out[0], formats[row->result], call->scratch, data[row->result]);
}

/* The op of this one's family that gives that part. */
static const op_def *sibling(const ir_op *op, conv_part part) {
    static const op_def *const families[][3] = {
        {&op_conv2d_backprop_input, &op_conv2d_backprop_filter, &op_conv2d},
        {&op_depthwise_conv2d_backprop_input, &op_depthwise_conv2d_backprop_filter,
         &op_depthwise_conv2d},
        {&op_conv3d_backprop_input, &op_conv3d_backprop_filter, &op_conv3d},
    };
    const conv_row *row = op->def->row;
    return families[op->out->type.shape.rank == 5 ? 2 : row->depthwise][part];
}

/* The sum is linear in each part, so a gradient is the same sum with another part receiving it. */
static void conv_grad(op_grad *g) {
    conv_part result = ((const conv_row *)g->op->def->row)->result;
    for (conv_part part = CONV_INPUT; part <= CONV_OUTPUT; part++) {
        if (part == result) continue;
        ir_value *in[3] = {0};
        mem_copy(in, g->x, (size_t)g->op->in_count * sizeof(ir_value *));
        in[result] = g->dy[0];
        in[part] = grad_shape_of(g, g->x[part]);
        g->dx[part] = ir_result(
            ir_build(g->b, sibling(g->op, part), g->op->attrs, in, part == CONV_OUTPUT ? 2 : 3), 0);
    }
}

#define DATA(name, rank) ARG(name, DTYPES_FLOAT | DTYPE(I32), ARG_T | ARG_RANK(rank))
#define SIZES(name) ARG(name, DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(1))
#define ATTRS_4                                               \
    OP_ATTRS(window_attrs, WINDOW_EXPLICIT, WINDOW_FORMAT_2D, \
             OP_ATTR(window_attrs, dilations, OP_INTS(1, 1, 1, 1)))
#define ATTRS_5                                            \
    OP_ATTRS(window_attrs, WINDOW_PLAIN, WINDOW_FORMAT_3D, \
             OP_ATTR(window_attrs, dilations, OP_INTS(1, 1, 1, 1, 1)))

#define CONV(id, tf_name, rank, result, depthwise, ...) \
    const op_def op_##id = {                            \
        .name = tf_name,                                \
        .inputs = OP_ARGS(__VA_ARGS__),                 \
        .outputs = OP_ARGS(DATA("output", rank)),       \
        .attrs = ATTRS_##rank,                          \
        .traits = OP_SYMBOLIC,                          \
        .row = &(const conv_row){result, depthwise},    \
        .shape = conv_shape,                            \
        .eval = conv_eval,                              \
        .grad = conv_grad,                              \
    }
#define FORWARD(id, tf_name, rank, depthwise) \
    CONV(id, tf_name, rank, CONV_OUTPUT, depthwise, DATA("input", rank), DATA("filter", rank))
#define TO_INPUT(id, tf_name, rank, depthwise)                                                 \
    CONV(id, tf_name, rank, CONV_INPUT, depthwise, SIZES("input_sizes"), DATA("filter", rank), \
         DATA("out_backprop", rank))
#define TO_FILTER(id, tf_name, rank, depthwise)                                                 \
    CONV(id, tf_name, rank, CONV_FILTER, depthwise, DATA("input", rank), SIZES("filter_sizes"), \
         DATA("out_backprop", rank))

FORWARD(conv2d, "Conv2D", 4, false);
TO_INPUT(conv2d_backprop_input, "Conv2DBackpropInput", 4, false);
TO_FILTER(conv2d_backprop_filter, "Conv2DBackpropFilter", 4, false);

FORWARD(depthwise_conv2d, "DepthwiseConv2dNative", 4, true);
TO_INPUT(depthwise_conv2d_backprop_input, "DepthwiseConv2dNativeBackpropInput", 4, true);
TO_FILTER(depthwise_conv2d_backprop_filter, "DepthwiseConv2dNativeBackpropFilter", 4, true);

FORWARD(conv3d, "Conv3D", 5, false);
TO_INPUT(conv3d_backprop_input, "Conv3DBackpropInputV2", 5, false);
TO_FILTER(conv3d_backprop_filter, "Conv3DBackpropFilterV2", 5, false);

typedef struct {
    window_attrs window;
    int64_t batch_dims;
} any_rank_attrs;

static tufa_status *any_rank_shape(const op_types *t) {
    const any_rank_attrs *attrs = t->attrs;
    const tensor_shape *input = &t->in[CONV_INPUT].shape, *filter = &t->in[CONV_FILTER].shape;
    if (attrs->batch_dims != 1) return status_unimplemented("batch_dims must be 1");
    REQUIRE(input->rank == filter->rank,
            "an input of shape %s and a filter of shape %s differ in rank", SHAPE_TEXT(input),
            SHAPE_TEXT(filter));
    return conv_shape(t);
}

const op_def op_conv = {
    .name = "Conv",
    .inputs = OP_ARGS(ARG("input", DTYPES_FLOAT | DTYPE(I32), ARG_T | ARG_MIN_RANK(3)),
                      ARG("filter", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs =
        OP_ATTRS(any_rank_attrs, WINDOW_EXPLICIT, OP_ATTR(window_attrs, dilations, 0),
                 OP_ENUM(window_attrs, data_format, "CHANNELS_LAST CHANNELS_FIRST", FORMAT_NHWC),
                 OP_ATTR(any_rank_attrs, batch_dims, 1)),
    .traits = OP_SYMBOLIC,
    .row = &(const conv_row){.result = CONV_OUTPUT},
    .shape = any_rank_shape,
    .eval = conv_eval,
};
