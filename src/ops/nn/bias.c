/* Adding a bias to each channel. */
#include "ops/nn/bias.h"

#include "ops/grad.h"
#include "tensor/walk.h"

static int format_of(const void *attrs) { return ((const bias_attrs *)attrs)->data_format; }

static tufa_status *bias_add_shape(const op_types *t) {
    TRY(op_expect_shape(t, 1, &SHAPE(format_channels(format_of(t->attrs), &t->in[0].shape))));
    return op_same_shape(t);
}

static tufa_status *bias_add_eval(op_call *call) {
    const tensor *x = &call->in[0], *bias = &call->in[1], *y = &call->out[0];
    int64_t strides[LIMIT_RANK] = {0};
    strides[format_channel_axis(format_of(call->attrs), x->shape.rank)] = 1;
    tensor_walk w = walk_over(&x->shape);
    walk_add(&w, strides);
    WALK_EACH(&w)
        for (int64_t i = w.first, c = w.at[0]; i < w.first + w.length; i++, c += w.step[0]) {
            if (x->dtype == TUFA_F32)
                ((float *)y->data)[i] = ((float *)x->data)[i] + ((float *)bias->data)[c];
            else if (dtype_in(x->dtype, DTYPES_INTEGER))
                tensor_set_int(y, i, (int64_t)((uint64_t)tensor_int(x, i) + tensor_int(bias, c)));
            else tensor_set_complex(y, i, tensor_complex(x, i) + tensor_complex(bias, c));
        }
    return NULL;
}

static tufa_status *bias_grad_shape(const op_types *t) {
    t->out[0].shape = SHAPE(format_channels(format_of(t->attrs), &t->in[0].shape));
    return NULL;
}

static tufa_status *bias_grad_eval(op_call *call) {
    int64_t channels = call->out[0].count;
    double *dy, *sums;
    TRY(format_load(&call->in[0], format_of(call->attrs), call->scratch, &dy));
    TRY_NEW(sums, call->scratch, channels);
    for (int64_t i = 0; i < call->in[0].count; i += channels)
        for (int64_t c = 0; c < channels; c++) sums[c] += dy[i + c];
    tensor_store_reals(&call->out[0], 0, channels, sums);
    return NULL;
}

/* A sum has a tuned kernel, which BiasAddGrad lacks. */
static void bias_rule(op_grad *g) {
    int rank = g->x[0]->type.shape.rank;
    ir_value *d = g->dx[0] = g->dy[0];
    bool by_sum = rank != RANK_UNKNOWN && !format_channels_first(format_of(g->op->attrs));
    if (!by_sum && dtype_in(d->type.dtype, DTYPES_COMPLEX))
        grad_refuse(g, "in this layout, it has no gradient for complex numbers");
    g->dx[1] = by_sum ? MAKE(sum, d, MAKE(range, INT32(0), INT32(rank - 1), INT32(1)))
                      : MAKE_WITH(bias_add_grad, g->op->attrs, d);
}

#define BIAS_ATTRS OP_ATTRS(bias_attrs, OP_ENUM(bias_attrs, data_format, "NHWC NCHW", FORMAT_NHWC))

const op_def op_bias_add = {
    .name = "BiasAdd",
    .inputs = OP_ARGS(ARG("value", DTYPES_NUMBER, ARG_T | ARG_MIN_RANK(2)),
                      ARG("bias", DTYPES_NUMBER, ARG_T | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = BIAS_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = bias_add_shape,
    .eval = bias_add_eval,
    .grad = bias_rule,
};

static void bias_grad_rule(op_grad *g) {
    g->dx[0] = MAKE_WITH(bias_add, g->op->attrs, grad_zeros_like(g, g->x[0]), g->dy[0]);
}

const op_def op_bias_add_grad = {
    .name = "BiasAddGrad",
    .inputs = OP_ARGS(ARG("out_backprop", DTYPES_REAL, ARG_T | ARG_MIN_RANK(2))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(1))),
    .attrs = BIAS_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = bias_grad_shape,
    .eval = bias_grad_eval,
    .grad = bias_grad_rule,
};
