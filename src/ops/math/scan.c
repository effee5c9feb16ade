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

static ir_value *scan_back(op_grad *g, const op_def *def, ir_value *x) {
    scan_attrs back = *(const scan_attrs *)g->op->attrs;
    back.reverse = !back.reverse;
    return IR_BUILD(g->b, def, &back, x, g->x[1]);
}

static void cumsum_grad(op_grad *g) { g->dx[0] = scan_back(g, &op_cumsum, g->dy[0]); }

/* Like TensorFlow's, it gives a zero element no gradient. */
static void cumprod_grad(op_grad *g) {
    ir_value *sums = scan_back(g, &op_cumsum, TIMES(g->dy[0], CONJ(g->op->out)));
    g->dx[0] = MAKE(div_no_nan, sums, CONJ(g->x[0]));
}

/* Sums are taken as logarithms, so that none overflows; and so for one sign at a time. */
static ir_value *positive_share(op_grad *g, ir_value *d) {
    ir_value *logs = MINUS(MAKE(log, MAKE(relu, d)), g->op->out);
    return MAKE(exp, PLUS(scan_back(g, &op_cumulative_logsumexp, logs), g->x[0]));
}

static void logsumexp_grad(op_grad *g) {
    g->dx[0] = MINUS(positive_share(g, g->dy[0]), positive_share(g, MAKE(neg, g->dy[0])));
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

const op_def op_cumsum = SCAN("Cumsum", DTYPES_NUMBER, TOTAL_SUM, cumsum_grad);
const op_def op_cumprod = SCAN("Cumprod", DTYPES_NUMBER, TOTAL_PRODUCT, cumprod_grad);
const op_def op_cumulative_logsumexp =
    SCAN("CumulativeLogsumexp", DTYPES_FLOAT, TOTAL_LOG_SUM_EXP, logsumexp_grad);
