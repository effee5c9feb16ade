/* Pools over quantized NHWC images. */
#include "ops/lite/pool.h"

#include "ops/ops.h"
#include "ops/pace.h"

static tufa_status *pool_shape(const op_types *t) {
    const lite_pool_attrs *a = t->attrs;
    window_geometry g;
    TRY(lite_check_quant("the output", t->out[0].dtype, a->output));
    TRY(window_resolve(&a->window, &t->in[0].shape, NULL, &g));
    t->out[0].shape = window_output_shape(&g, g.channels);
    return NULL;
}

/* Ties round away from zero. */
static int64_t average(int64_t sum, int64_t count) {
    return (sum + (sum > 0 ? count : -count) / 2) / count;
}

static tufa_status *pool_eval(op_call *call) {
    const lite_pool_attrs *a = call->attrs;
    const tensor *x = &call->in[0];
    bool averages = a->function == LITE_POOL_AVERAGE;
    lite_range range = lite_activation_range(a->activation, x->dtype, a->output);
    window_geometry g;
    window_walk w;
    int64_t *pixel, *totals;
    TRY(window_resolve(&a->window, &x->shape, NULL, &g));
    TRY(window_walk_start(&g, call->scratch, &w));
    TRY_NEW(pixel, call->scratch, g.channels);
    TRY_NEW(totals, call->scratch, g.channels);
    while (window_next(&w)) {
        for (int64_t c = 0; c < g.channels; c++) totals[c] = averages ? 0 : range.low;
        WINDOW_EACH_TAP(tap, &w) {
            tensor_load_ints(x, tap->pixel * g.channels, g.channels, pixel);
            for (int64_t c = 0; c < g.channels; c++)
                totals[c] = averages ? totals[c] + pixel[c] : int_max(totals[c], pixel[c]);
        }
        for (int64_t c = 0; c < g.channels; c++)
            totals[c] = lite_clamp(averages ? average(totals[c], w.tap_count) : totals[c], range);
        tensor_store_ints(&call->out[0], w.pixel * g.channels, g.channels, totals);
        TRY(op_pace(call, w.tap_count * g.channels));
    }
    return NULL;
}

const op_def op_lite_pool = {
    .name = "LitePool",
    .inputs = OP_ARGS(ARG("input", DTYPES_LITE, ARG_T | ARG_RANK(4))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(4))),
    .attrs =
        OP_ATTRS(lite_pool_attrs, WINDOW_PLAIN, OP_ATTR(window_attrs, ksize),
                 OP_ENUM(lite_pool_attrs, function, "AVERAGE MAX"),
                 LITE_ACTIVATION_ATTR(lite_pool_attrs), LITE_QUANT_ATTRS(lite_pool_attrs, output)),
    .traits = OP_SYMBOLIC,
    .shape = pool_shape,
    .eval = pool_eval,
};
