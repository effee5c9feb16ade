/* Grayscale dilation, a convolution with maxima for sums and sums for products. */
#include "ops/nn/window.h"
#include "ops/ops.h"

static tufa_status *dilation_shape(const op_types *t) {
    const tensor_shape *filter = &t->in[1].shape;
    window_geometry g;
    TRY(window_resolve(t->attrs, &t->in[0].shape, filter->dims, &g));
    t->out[0].shape = window_output_shape(&g, g.channels);
    return op_expect_shape(t, 1, &SHAPE(filter->dims[0], filter->dims[1], g.channels));
}

static tufa_status *dilation_eval(op_call *call) {
    window_geometry g;
    window_walk w;
    double *x, *filter, *y, lowest = window_lowest(call->in[0].dtype);
    TRY(window_resolve(call->attrs, &call->in[0].shape, call->in[1].shape.dims, &g));
    TRY(window_walk_start(&g, call->scratch, &w));
    TRY(format_load(&call->in[0], FORMAT_NHWC, call->scratch, &x));
    TRY(format_load(&call->in[1], FORMAT_NHWC, call->scratch, &filter));
    TRY_NEW(y, call->scratch, g.channels);
    while (window_next(&w)) {
        TRY(op_check_deadline(call->env));
        for (int64_t c = 0; c < g.channels; c++) y[c] = lowest;
        WINDOW_EACH_TAP(tap, &w)
            for (int64_t c = 0; c < g.channels; c++) {
                double sum = x[tap->pixel * g.channels + c] + filter[tap->place * g.channels + c];
                if (sum > y[c]) y[c] = sum;
            }
        tensor_store_reals(&call->out[0], w.pixel * g.channels, g.channels, y);
    }
    return NULL;
}

const op_def op_dilation2d = {
    .name = "Dilation2D",
    .inputs = OP_ARGS(ARG("input", DTYPES_REAL, ARG_T | ARG_RANK(4)),
                      ARG("filter", 0, ARG_T | ARG_RANK(3))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(4))),
    .attrs = OP_ATTRS(window_attrs, WINDOW_PLAIN, WINDOW_LIST("rates", dilations)),
    .traits = OP_SYMBOLIC,
    .shape = dilation_shape,
    .eval = dilation_eval,
};
