/* Running totals along an axis. */
#include "ops/math/scan.h"

#include "ops/grad.h"
#include "ops/math/totals.h"

static tufa_status *scan_shape(const op_types *t) {
    int axis, rank = t->in[0].shape.rank;
    if (t->in[1].value && rank != RANK_UNKNOWN)
        TRY(shape_axis(tensor_int(t->in[1].value, 0), rank, &axis));
    return op_same_shape(t);
}

static tufa_status *scan_eval(op_call *call) {
    const scan_attrs *attrs = call->attrs;
    const tensor *x = &call->in[0], *out = &call->out[0];
    int axis;
    TRY(shape_axis(tensor_int(&call->in[1], 0), x->shape.rank, &axis));
    int64_t length = x->shape.dims[axis], width = shape_product(&x->shape, axis + 1, x->shape.rank);
    totals running;
    TRY(totals_new(call, *(const total_rule *)call->op->def->row, x->dtype, width, &running));
    for (int64_t first = 0; first < x->count; first += length * width) {
        totals_reset(&running);
        for (int64_t i = 0; i < length; i++) {
            int64_t at = first + (attrs->reverse ? length - 1 - i : i) * width;
            if (attrs->exclusive) totals_store(&running, out, at);
            totals_add_each(&running, 0, x, at, width);
            if (!attrs->exclusive) totals_store(&running, out, at);
        }
    }
    return NULL;
}

static void scan_grad(op_grad *g) {
    scan_attrs back = *(const scan_attrs *)g->op->attrs;
    back.reverse = !back.reverse;
    if (g->op->def == &op_cumsum) g->dx[0] = MAKE_WITH(cumsum, &back, g->dy[0], g->x[1]);
    else /* like TensorFlow's, it gives a zero element no gradient */
        g->dx[0] = MAKE(div_no_nan, MAKE_WITH(cumsum, &back, TIMES(g->dy[0], g->op->out), g->x[1]),
                        g->x[0]);
}

#define SCAN(op_name, dtypes, rule, gradient)                                               \
    {                                                                                       \
        .name = op_name,                                                                    \
        .inputs = OP_ARGS(ARG("x", dtypes, ARG_T), ARG("axis", DTYPES_INDEX, ARG_RANK(0))), \
        .outputs = OP_ARGS(ARG("out", 0, ARG_T)),                                           \
        .attrs = OP_ATTRS(scan_attrs, OP_ATTR(scan_attrs, exclusive, false),                \
                          OP_ATTR(scan_attrs, reverse, false)),                             \
        .traits = OP_ANY_RANK, .row = &(const total_rule){rule}, .shape = scan_shape,       \
        .eval = scan_eval, .grad = (gradient),                                              \
    }

const op_def op_cumsum = SCAN("Cumsum", DTYPES_NUMBER, TOTAL_SUM, scan_grad);
const op_def op_cumprod = SCAN("Cumprod", DTYPES_NUMBER, TOTAL_PRODUCT, scan_grad);
const op_def op_cumulative_logsumexp =
    SCAN("CumulativeLogsumexp", DTYPES_FLOAT, TOTAL_LOG_SUM_EXP, NULL);
