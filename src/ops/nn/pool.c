/* Max and average pools, and their gradients. Padding takes no part in either. */
#include <math.h>

#include "ops/grad.h"
#include "ops/nn/window.h"

typedef struct {
    window_attrs window;
    bool include_batch_in_index;
    tufa_dtype Targmax;
} argmax_attrs;

typedef struct {
    window_geometry geometry;
    window_walk walk;
    int64_t channels;
} pool_state;

/* The V2 ops take ksize and strides as their last two operands. */
static bool takes_window(const op_def *def) { return !attr_find(&def->attrs, str_of("ksize")); }

/* MaxPool may instead pool runs of channels, which is a 1-D pool over each pixel. */
static bool across_channels(const op_def *def, const window_attrs *attrs) {
    return (def == &op_max_pool || def == &op_max_pool_v2) && attrs->data_format == FORMAT_NHWC &&
           attrs->ksize.count == 4 && attrs->ksize.items[3] > 1;
}

static tufa_status *resolve_channels(const window_attrs *attrs, const tensor_shape *input,
                                     window_geometry *g, tensor_shape *output) {
    int64_t size = attrs->ksize.items[3], channels = input->dims[3];
    attr_ints only = {OP_INTS(1, 1, 1, size)}, run = {OP_INTS(1, size, 1)};
    REQUIRE(attr_field_equal(ATTR_INTS, &attrs->ksize, &only) &&
                attr_field_equal(ATTR_INTS, &attrs->strides, &only) &&
                attrs->padding != PADDING_EXPLICIT &&
                (!dim_is_known(channels) || channels % size == 0),
            "across channels, ksize and strides must both be [1,1,1,n], where n divides them");
    TRY(window_resolve(&(window_attrs){.strides = run, .ksize = run},
                       &SHAPE(shape_product(input, 0, 3), channels, 1), NULL, g));
    *output = *input;
    output->dims[3] = g->axes[0].output;
    return NULL;
}

static tufa_status *pool_resolve(const op_def *def, window_attrs attrs, const tensor *ksize,
                                 const tensor *strides, const tensor_shape *input,
                                 window_geometry *g, tensor_shape *output) {
    int64_t items[2][4];
    if (takes_window(def)) {
        REQUIRE(ksize->count == 4 && strides->count == 4, "ksize and strides must have 4 items");
        tensor_load_ints(ksize, 0, 4, items[0]);
        tensor_load_ints(strides, 0, 4, items[1]);
        attrs.ksize = (attr_ints){4, items[0]};
        attrs.strides = (attr_ints){4, items[1]};
    }
    if (across_channels(def, &attrs)) return resolve_channels(&attrs, input, g, output);
    TRY(window_resolve(&attrs, input, NULL, g));
    for (int i = 0; i < attrs.explicit_paddings.count; i++)
        REQUIRE(attrs.explicit_paddings.items[i] < attrs.ksize.items[i / 2],
                "the padding of axis %d must be less than its window", i / 2);
    *output = window_output_shape(g, g->channels);
    return NULL;
}

static tufa_status *pooled_shape(const op_types *t, const tensor_shape *input, tensor_shape *out) {
    window_geometry g;
    return pool_resolve(t->def, *(const window_attrs *)t->attrs,
                        t->in[int_max(0, t->in_count - 2)].value, t->in[t->in_count - 1].value,
                        input, &g, out);
}

static tufa_status *pool_shape(const op_types *t) {
    TRY(pooled_shape(t, &t->in[0].shape, &t->out[0].shape));
    t->out[t->out_count - 1].shape = t->out[0].shape;
    return NULL;
}

static tufa_status *max_grad_shape(const op_types *t) {
    tensor_shape pooled;
    TRY(pooled_shape(t, &t->in[0].shape, &pooled));
    TRY(op_expect_shape(t, 1, &pooled));
    TRY(op_expect_shape(t, 2, &pooled));
    return op_same_shape(t);
}

static tufa_status *max_grad_grad_shape(const op_types *t) {
    TRY(pool_shape(t));
    TRY(op_expect_shape(t, 1, &t->out[0].shape));
    return op_expect_shape(t, 2, &t->in[0].shape);
}

static tufa_status *average_grad_shape(const op_types *t) {
    tensor_shape input, pooled;
    int rank = t->in[1].shape.rank;
    TRY(op_expect_shape(t, 0, &SHAPE(rank)));
    TRY(ir_type_as_shape(&t->in[0], &input));
    if (input.rank == RANK_UNKNOWN) return NULL;
    TRY(shape_check(&input));
    TRY(pooled_shape(t, &input, &pooled));
    t->out[0].shape = input;
    return op_expect_shape(t, 1, &pooled);
}

static int format_of(const op_call *call) {
    return ((const window_attrs *)call->attrs)->data_format;
}

static tufa_status *load(const op_call *call, int index, double **out) {
    return format_load(&call->in[index], format_of(call), call->scratch, out);
}

static tufa_status *store(const op_call *call, const double *values) {
    return format_store(&call->out[0], format_of(call), call->scratch, values);
}

static tufa_status *pool_start(op_call *call, const tensor *input, pool_state *p) {
    tensor_shape output;
    *p = (pool_state){0};
    TRY(pool_resolve(call->op->def, *(const window_attrs *)call->attrs,
                     &call->in[int_max(0, call->in_count - 2)], &call->in[call->in_count - 1],
                     &input->shape, &p->geometry, &output));
    p->channels = p->geometry.channels;
    return window_walk_start(&p->geometry, call->scratch, &p->walk);
}

static tufa_status *max_eval(op_call *call) {
    pool_state p;
    double *x, *y, lowest = window_lowest(call->in[0].dtype);
    TRY(pool_start(call, &call->in[0], &p));
    TRY(load(call, 0, &x));
    TRY_NEW(y, call->scratch, call->out[0].count);
    for (double *to = y; window_next(&p.walk); to += p.channels) {
        TRY(caps_check_time());
        for (int64_t c = 0; c < p.channels; c++) to[c] = lowest;
        WINDOW_EACH_TAP(tap, &p.walk) {
            const double *from = x + tap->pixel * p.channels;
            for (int64_t c = 0; c < p.channels; c++) to[c] = from[c] > to[c] ? from[c] : to[c];
        }
    }
    return store(call, y);
}

typedef struct {
    double *x;
    int64_t *at, count; /* for each output, where in x its first maximum is; -1 in pure padding */
} pool_maxima;

static tufa_status *find_maxima(op_call *call, pool_maxima *m) {
    pool_state p;
    TRY(pool_start(call, &call->in[0], &p));
    TRY(load(call, 0, &m->x));
    m->count = p.walk.pixel_count * p.channels;
    TRY_NEW(m->at, call->scratch, m->count);
    for (int64_t *at = m->at; window_next(&p.walk); at += p.channels) {
        TRY(caps_check_time());
        for (int64_t c = 0; c < p.channels; c++) at[c] = -1;
        WINDOW_EACH_TAP(tap, &p.walk)
            for (int64_t c = 0, i = tap->pixel * p.channels; c < p.channels; c++, i++)
                if (at[c] < 0 || m->x[i] > m->x[at[c]]) at[c] = i;
    }
    return NULL;
}

/* What an index in `argmax` leaves out, for the element at `index` of a pooled tensor. */
static int64_t batch_offset(const op_call *call, const tensor *pooled, int64_t index) {
    if (((const argmax_attrs *)call->attrs)->include_batch_in_index) return 0;
    return index / shape_product(&pooled->shape, 1, 4) * shape_product(&call->in[0].shape, 1, 4);
}

static tufa_status *argmax_eval(op_call *call) {
    pool_maxima m;
    TRY(find_maxima(call, &m));
    for (int64_t i = 0; i < m.count; i++) {
        tensor_set_real(&call->out[0], i, m.x[m.at[i]]);
        tensor_set_int(&call->out[1], i, m.at[i] - batch_offset(call, &call->out[0], i));
    }
    return NULL;
}

static tufa_status *argmax_grad_eval(op_call *call) {
    const tensor *dy = &call->in[1];
    double *dx;
    TRY_NEW(dx, call->scratch, call->out[0].count);
    for (int64_t i = 0; i < dy->count; i++) {
        int64_t at = tensor_int(&call->in[2], i), offset = batch_offset(call, dy, i);
        REQUIRE(at >= -offset && at < call->out[0].count - offset,
                "argmax holds %" PRId64 ", which is outside the input", at);
        dx[offset + at] += tensor_real(dy, i);
    }
    return store(call, dx);
}

static tufa_status *max_grad_eval(op_call *call) {
    pool_maxima m;
    double *dy, *dx;
    TRY(find_maxima(call, &m));
    TRY(load(call, 2, &dy));
    TRY_NEW(dx, call->scratch, call->out[0].count);
    for (int64_t i = 0; i < m.count; i++)
        if (m.at[i] >= 0) dx[m.at[i]] += dy[i];
    return store(call, dx);
}

static tufa_status *max_grad_grad_eval(op_call *call) {
    pool_maxima m;
    double *ddx, *ddy;
    TRY(find_maxima(call, &m));
    TRY(load(call, 2, &ddx));
    TRY_NEW(ddy, call->scratch, m.count);
    for (int64_t i = 0; i < m.count; i++) ddy[i] = ddx[m.at[i]];
    return store(call, ddy);
}

/* Unlike the 2-D op, TensorFlow's 3-D one credits every element that is close to the maximum. */
static tufa_status *max_grad_3d_eval(op_call *call) {
    pool_state p;
    double *x, *y, *dy, *dx;
    TRY(pool_start(call, &call->in[0], &p));
    TRY(load(call, 0, &x));
    TRY(load(call, 1, &y));
    TRY(load(call, 2, &dy));
    TRY_NEW(dx, call->scratch, call->out[0].count);
    for (; window_next(&p.walk); y += p.channels, dy += p.channels) {
        TRY(caps_check_time());
        WINDOW_EACH_TAP(tap, &p.walk)
            for (int64_t c = 0, i = tap->pixel * p.channels; c < p.channels; c++, i++)
                if (fabs(x[i] - y[c]) < 1e-5) dx[i] += dy[c];
    }
    return store(call, dx);
}

/* The average, or with `backward` its gradient: the same shares, sent the other way. */
static tufa_status *average(op_call *call, bool backward) {
    pool_state p;
    double *source, *result;
    TRY(pool_start(call, backward ? &call->out[0] : &call->in[0], &p));
    TRY(load(call, backward, &source));
    TRY_NEW(result, call->scratch, call->out[0].count);
    while (window_next(&p.walk)) {
        TRY(caps_check_time());
        WINDOW_EACH_TAP(tap, &p.walk) {
            const double *from = source + (backward ? p.walk.pixel : tap->pixel) * p.channels;
            double *to = result + (backward ? tap->pixel : p.walk.pixel) * p.channels;
            double share = 1.0 / (double)p.walk.tap_count;
            for (int64_t c = 0; c < p.channels; c++) to[c] += from[c] * share;
        }
    }
    return store(call, result);
}

static tufa_status *average_eval(op_call *call) { return average(call, false); }
static tufa_status *average_grad_eval(op_call *call) { return average(call, true); }

static void max_rule(op_grad *g) {
    const ir_op *op = g->op;
    const op_def *back = op->def == &op_max_pool      ? &op_max_pool_grad
                         : op->def == &op_max_pool_v2 ? &op_max_pool_grad_v2
                                                      : &op_max_pool3d_grad;
    ir_value *in[5] = {g->x[0], op->out, g->dy[0]};
    for (int i = 1; i < op->in_count; i++) in[2 + i] = g->x[i];
    g->dx[0] = ir_result(ir_build(g->b, back, op->attrs, in, 2 + op->in_count), 0);
}

static void argmax_rule(op_grad *g) {
    g->dx[0] = MAKE_WITH(max_pool_grad_with_argmax, g->op->attrs, g->x[0], grad_incoming(g, 0),
                         &g->op->out[1]);
}

static void average_rule(op_grad *g) {
    const op_def *back = g->op->def == &op_avg_pool ? &op_avg_pool_grad : &op_avg_pool3d_grad;
    g->dx[0] = IR_BUILD(g->b, back, g->op->attrs, grad_shape_of(g, g->x[0]), g->dy[0]);
}

/* The gradients of those gradients. */
static void max_grad_rule(op_grad *g) {
    if (((const window_attrs *)g->op->attrs)->padding == PADDING_EXPLICIT) {
        grad_refuse(g, "with explicit padding, it has no gradient");
        return;
    }
    for (int i = 0; i < 2; i++) g->dx[i] = grad_zeros_like(g, g->x[i]);
    g->dx[2] = MAKE_WITH(max_pool_grad_grad, g->op->attrs, g->x[0], g->x[1], g->dy[0]);
}

static void average_grad_rule(op_grad *g) {
    g->dx[1] = MAKE_WITH(avg_pool, g->op->attrs, g->dy[0]);
}

#define REALS(name, rank) ARG(name, DTYPES_REAL, ARG_T | ARG_RANK(rank))
#define FLOATS(name, rank) ARG(name, DTYPES_FLOAT, ARG_T | ARG_RANK(rank))
#define MAX_GRAD_INPUTS(rank) \
    REALS("orig_input", rank), REALS("orig_output", rank), REALS("grad", rank)
#define AVERAGE_GRAD_INPUTS(rank) \
    ARG("orig_input_shape", DTYPE(I32), ARG_PARTIAL | ARG_RANK(1)), FLOATS("grad", rank)
#define WINDOW_INPUTS                                   \
    ARG("ksize", DTYPE(I32), ARG_STATIC | ARG_RANK(1)), \
        ARG("strides", DTYPE(I32), ARG_STATIC | ARG_RANK(1))

#define KSIZE OP_ATTR(window_attrs, ksize)
#define ATTRS_EXPLICIT OP_ATTRS(window_attrs, KSIZE, WINDOW_EXPLICIT, WINDOW_FORMAT_2D)
#define ATTRS_2D OP_ATTRS(window_attrs, KSIZE, WINDOW_PLAIN, WINDOW_FORMAT_2D)
#define ATTRS_3D OP_ATTRS(window_attrs, KSIZE, WINDOW_PLAIN, WINDOW_FORMAT_3D)
#define ATTRS_V2 \
    OP_ATTRS(window_attrs, OP_ENUM(window_attrs, padding, "VALID SAME"), WINDOW_FORMAT_2D)
#define ARGMAX_ROWS KSIZE, WINDOW_PLAIN, OP_ATTR(argmax_attrs, include_batch_in_index, false)
#define ATTRS_ARGMAX OP_ATTRS(argmax_attrs, ARGMAX_ROWS)

#define POOL_WITH(gradient, id, tf_name, attr_set, shape_rule, kernel, ...) \
    const op_def op_##id = {                                                \
        .name = tf_name,                                                    \
        .inputs = OP_ARGS(__VA_ARGS__),                                     \
        .outputs = OP_ARGS(ARG("output", 0, ARG_T)),                        \
        .attrs = ATTRS_##attr_set,                                          \
        .traits = OP_SYMBOLIC,                                              \
        .shape = shape_rule,                                                \
        .eval = kernel,                                                     \
        .grad = (gradient),                                                 \
    }
#define POOL(...) POOL_WITH(NULL, __VA_ARGS__)

POOL_WITH(max_rule, max_pool, "MaxPool", EXPLICIT, pool_shape, max_eval, REALS("input", 4));
POOL_WITH(max_rule, max_pool_v2, "MaxPoolV2", V2, pool_shape, max_eval, REALS("input", 4),
          WINDOW_INPUTS);
POOL_WITH(max_rule, max_pool3d, "MaxPool3D", 3D, pool_shape, max_eval, FLOATS("input", 5));
POOL_WITH(average_rule, avg_pool, "AvgPool", 2D, pool_shape, average_eval, FLOATS("value", 4));
POOL_WITH(average_rule, avg_pool3d, "AvgPool3D", 3D, pool_shape, average_eval, FLOATS("input", 5));

POOL_WITH(max_grad_rule, max_pool_grad, "MaxPoolGrad", EXPLICIT, max_grad_shape, max_grad_eval,
          MAX_GRAD_INPUTS(4));
POOL(max_pool_grad_v2, "MaxPoolGradV2", V2, max_grad_shape, max_grad_eval, MAX_GRAD_INPUTS(4),
     WINDOW_INPUTS);
POOL(max_pool3d_grad, "MaxPool3DGrad", 3D, max_grad_shape, max_grad_3d_eval, MAX_GRAD_INPUTS(5));
POOL(max_pool_grad_with_argmax, "MaxPoolGradWithArgmax", ARGMAX, max_grad_shape, argmax_grad_eval,
     REALS("input", 4), REALS("grad", 4), ARG("argmax", DTYPES_INDEX, ARG_RANK(4)));
POOL(max_pool_grad_grad, "MaxPoolGradGrad", 2D, max_grad_grad_shape, max_grad_grad_eval,
     MAX_GRAD_INPUTS(4));
POOL_WITH(average_grad_rule, avg_pool_grad, "AvgPoolGrad", 2D, average_grad_shape,
          average_grad_eval, AVERAGE_GRAD_INPUTS(4));
POOL(avg_pool3d_grad, "AvgPool3DGrad", 3D, average_grad_shape, average_grad_eval,
     AVERAGE_GRAD_INPUTS(5));

const op_def op_max_pool_with_argmax = {
    .name = "MaxPoolWithArgmax",
    .inputs = OP_ARGS(REALS("input", 4)),
    .outputs =
        OP_ARGS(REALS("output", 4), ARG("argmax", DTYPES_INDEX, ARG_DTYPE(argmax_attrs, Targmax))),
    .attrs = OP_ATTRS(argmax_attrs, ARGMAX_ROWS, OP_ATTR(argmax_attrs, Targmax, TUFA_I64)),
    .traits = OP_SYMBOLIC,
    .shape = pool_shape,
    .eval = argmax_eval,
    .grad = argmax_rule,
};
