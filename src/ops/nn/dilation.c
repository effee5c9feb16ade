/* Grayscale dilation, a convolution with maxima for sums and sums for products. */
#include <math.h>

#include "ops/array/attrs.h"
#include "ops/grad.h"
#include "ops/nn/window.h"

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
        TRY(caps_check_time());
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

/* What each window sees of an image, as [windows, taps, channels]. */
static ir_value *taps_of(op_grad *g, ir_value *image) {
    const int64_t *filter = g->x[1]->type.shape.dims;
    window_attrs attrs = *(const window_attrs *)g->op->attrs;
    attrs.ksize = (attr_ints){4, (const int64_t[]){1, filter[0], filter[1], 1}};
    return MAKE(reshape, MAKE_WITH(extract_image_patches, &attrs, image),
                INT32S(SHAPE(3), -1, filter[0] * filter[1], filter[2]));
}

/* All of it goes to the first of a window's highest sums. */
static void dilation_grad(op_grad *g) {
    const tensor_shape *filter = &g->x[1]->type.shape;
    if (filter->rank != 3 || !shape_is_static(filter)) {
        grad_refuse(g, "a filter of unknown shape has no gradient");
        return;
    }
    const int64_t taps = filter->dims[0] * filter->dims[1], channels = filter->dims[2];
    ir_value *places = MINUS(taps_of(g, grad_positions(g, g->x[0], INT32(1))), INT32(1));
    ir_value *sums =
        PLUS(taps_of(g, g->x[0]), MAKE(reshape, g->x[1], INT32S(SHAPE(2), taps, channels)));
    sums = MAKE(select_v2, MAKE(less, places, INT32(0)), NUMBER(-INFINITY), sums);
    ir_value *chosen = MAKE_WITH(one_hot, &(one_hot_attrs){1}, MAKE(arg_max, sums, INT32(1)),
                                 INT32(taps), NUMBER(1), NUMBER(0));
    ir_value *d = TIMES(chosen, MAKE(reshape, g->dy[0], INT32S(SHAPE(3), -1, 1, channels)));
    g->dx[0] = grad_collect(g, d, places, g->x[0]);
    g->dx[1] = MAKE(reshape, MAKE(sum, d, INT32(0)), grad_shape_of(g, g->x[1]));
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
    .grad = dilation_grad,
};
