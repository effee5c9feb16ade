/* Local response normalization: y = x / (bias + alpha * the sum of nearby channels' squares)^beta.
 */
#include "ops/nn/lrn.h"

#include <math.h>

#include "ops/grad.h"
#include "ops/pace.h"

static tufa_status *lrn_shape(const op_types *t) {
    int64_t radius = ((const lrn_attrs *)t->attrs)->depth_radius;
    REQUIRE(radius >= 0 && radius < INT32_MAX, "depth_radius cannot be %" PRId64, radius);
    for (int i = 1; i < t->in_count; i++) TRY(op_expect_shape(t, i, &t->in[0].shape));
    return op_same_shape(t);
}

typedef struct {
    int64_t begin, end;
    double base; /* of the power */
} neighbourhood;

static neighbourhood around(const lrn_attrs *attrs, const double *pixel, int64_t channels,
                            int64_t c) {
    neighbourhood n = {int_max(0, c - attrs->depth_radius),
                       int_min(channels, c + attrs->depth_radius + 1), 0};
    for (int64_t k = n.begin; k < n.end; k++) n.base += pixel[k] * pixel[k];
    n.base = attrs->bias + attrs->alpha * n.base;
    return n;
}

/* Roots give the two usual powers several times as fast. */
static double inverse_power(double base, double beta) {
    if (!(base > 0) || (beta != 0.5 && beta != 0.75)) return pow(base, -beta);
    return 1 / sqrt(beta == 0.5 ? base : base * sqrt(base));
}

static tufa_status *lrn_eval(op_call *call) {
    const lrn_attrs *attrs = call->attrs;
    int64_t channels = shape_last(&call->in[0].shape);
    double *x, *y;
    TRY_NEW(x, call->scratch, channels);
    TRY_NEW(y, call->scratch, channels);
    for (int64_t first = 0; first < call->in[0].count; first += channels) {
        tensor_load_reals(&call->in[0], first, channels, x);
        for (int64_t c = 0; c < channels; c++) {
            const neighbourhood n = around(attrs, x, channels, c);
            y[c] = x[c] * inverse_power(n.base, attrs->beta);
            TRY(op_pace(call, 50 + n.end - n.begin));
        }
        tensor_store_reals(&call->out[0], first, channels, y);
    }
    return NULL;
}

static tufa_status *lrn_grad_eval(op_call *call) {
    const lrn_attrs *attrs = call->attrs;
    int64_t channels = shape_last(&call->in[0].shape), count = call->in[0].count;
    double *dy, *x, *y, *dx;
    TRY(tensor_reals(&call->in[0], call->scratch, &dy));
    TRY(tensor_reals(&call->in[1], call->scratch, &x));
    TRY(tensor_reals(&call->in[2], call->scratch, &y));
    TRY_NEW(dx, call->scratch, count);
    for (int64_t first = 0; first < count; first += channels) {
        for (int64_t i = first; i < first + channels; i++) {
            neighbourhood n = around(attrs, x + first, channels, i - first);
            double pull = -2.0 * attrs->alpha * attrs->beta * y[i] * dy[i] / n.base;
            for (int64_t k = first + n.begin; k < first + n.end; k++) dx[k] += pull * x[k];
            dx[i] += dy[i] * inverse_power(n.base, attrs->beta);
            TRY(op_pace(call, 50 + n.end - n.begin));
        }
    }
    tensor_store_reals(&call->out[0], 0, count, dx);
    return NULL;
}

static void lrn_rule(op_grad *g) {
    g->dx[0] = MAKE_WITH(lrn_grad, g->op->attrs, g->dy[0], g->x[0], g->op->out);
}

#define IMAGE(name) ARG(name, DTYPES_FLOAT, ARG_T | ARG_RANK(4))
#define LRN                                                                                        \
    .outputs = OP_ARGS(IMAGE("output")),                                                           \
    .attrs = OP_ATTRS(lrn_attrs, OP_ATTR(lrn_attrs, depth_radius, 5), OP_ATTR(lrn_attrs, bias, 1), \
                      OP_ATTR(lrn_attrs, alpha, 1), OP_ATTR(lrn_attrs, beta, 0.5f)),               \
    .traits = OP_SYMBOLIC, .shape = lrn_shape

const op_def op_lrn = {
    .name = "LRN", .inputs = OP_ARGS(IMAGE("input")), LRN, .eval = lrn_eval, .grad = lrn_rule};

const op_def op_lrn_grad = {
    .name = "LRNGrad",
    .inputs = OP_ARGS(IMAGE("input_grads"), IMAGE("input_image"), IMAGE("output_image")),
    LRN,
    .eval = lrn_grad_eval,
};
