/* Softmax along the last axis, and the losses made from it. */
#include <math.h>

#include "ops/grad.h"
#include "ops/math/reduce.h"
#include "tensor/walk.h"

/* Takes the maximum from a row, and gives the sum of the exponentials of what is left. */
static double shift_row(double *row, int64_t length) {
    double maximum = -INFINITY, sum = 0;
    for (int64_t i = 0; i < length; i++) maximum = row[i] > maximum ? row[i] : maximum;
    for (int64_t i = 0; i < length; i++) sum += exp(row[i] -= maximum);
    return sum;
}

static tufa_status *softmax_eval(op_call *call) {
    const tensor *x = &call->in[0];
    bool logarithm = call->op->def == &op_log_softmax;
    int64_t length = shape_last(&x->shape);
    double *row;
    TRY_NEW(row, call->scratch, length);
    for (int64_t first = 0; first < x->count; first += length) {
        tensor_load_reals(x, first, length, row);
        double sum = shift_row(row, length), log_sum = log(sum);
        for (int64_t i = 0; i < length; i++)
            row[i] = logarithm ? row[i] - log_sum : exp(row[i]) / sum;
        tensor_store_reals(&call->out[0], first, length, row);
    }
    return NULL;
}

static tufa_status *dense_loss_shape(const op_types *t) {
    tensor_shape *both = &t->out[1].shape;
    TRY(shape_broadcast(&t->in[0].shape, &t->in[1].shape, both));
    REQUIRE(both->rank == 2, "features and labels broadcast to %s, which is not a matrix",
            SHAPE_TEXT(both));
    t->out[0].shape = SHAPE(both->dims[0]);
    return NULL;
}

static tufa_status *load_broadcast(op_call *call, int index, double **out) {
    const tensor *result = &call->out[1];
    int64_t strides[2];
    double *given;
    TRY(tensor_reals(&call->in[index], call->scratch, &given));
    TRY_NEW(*out, call->scratch, result->count);
    shape_broadcast_strides(&call->in[index].shape, 2, strides);
    walk_copy(&result->shape, sizeof *given, *out, NULL, given, strides);
    return NULL;
}

static tufa_status *dense_loss_eval(op_call *call) {
    int64_t classes = shape_last(&call->out[1].shape);
    double *logits, *labels;
    TRY(load_broadcast(call, 0, &logits));
    TRY(load_broadcast(call, 1, &labels));
    for (int64_t r = 0; r < call->out[0].count; r++, logits += classes, labels += classes) {
        double sum = shift_row(logits, classes), log_sum = log(sum), loss = 0;
        for (int64_t i = 0; i < classes; i++) {
            loss += labels[i] * (log_sum - logits[i]);
            logits[i] = exp(logits[i]) / sum - labels[i];
        }
        tensor_set_real(&call->out[0], r, loss);
        tensor_store_reals(&call->out[1], r * classes, classes, logits);
    }
    return NULL;
}

static tufa_status *sparse_loss_shape(const op_types *t) {
    const tensor_shape *features = &t->in[0].shape;
    REQUIRE(features->dims[1] != 0, "features must have at least one class");
    t->out[0].shape = SHAPE(features->dims[0]);
    t->out[1].shape = *features;
    return op_expect_shape(t, 1, &t->out[0].shape);
}

static tufa_status *sparse_loss_eval(op_call *call) {
    int64_t classes = shape_last(&call->in[0].shape);
    double *logits;
    TRY(tensor_reals(&call->in[0], call->scratch, &logits));
    for (int64_t r = 0; r < call->out[0].count; r++, logits += classes) {
        int64_t label = tensor_int(&call->in[1], r);
        REQUIRE(label >= 0 && label < classes, "label %" PRId64 " is not in [0, %" PRId64 ")",
                label, classes);
        double sum = shift_row(logits, classes);
        tensor_set_real(&call->out[0], r, log(sum) - logits[label]);
        for (int64_t i = 0; i < classes; i++) logits[i] = exp(logits[i]) / sum - (i == label);
        tensor_store_reals(&call->out[1], r * classes, classes, logits);
    }
    return NULL;
}

#define ROW_SUMS(x) MAKE_WITH(sum, &(reduce_attrs){true}, x, INT32(-1))

static void softmax_grad(op_grad *g) {
    ir_value *y = g->op->out, *d = g->dy[0];
    if (g->op->def == &op_log_softmax) g->dx[0] = MINUS(d, TIMES(ROW_SUMS(d), MAKE(exp, y)));
    else g->dx[0] = TIMES(MINUS(d, ROW_SUMS(TIMES(d, y))), y);
}

/* As in TensorFlow, each row of labels is taken to sum to one. */
static void loss_grad(op_grad *g) {
    if (!grad_of_first_only(g)) return;
    ir_value *logits = g->x[0], *labels = g->x[1], *d = MAKE(expand_dims, g->dy[0], INT32(-1));
    g->dx[0] = TIMES(d, &g->op->out[1]);
    if (g->op->def != &op_softmax_cross_entropy_with_logits) return;
    g->dx[0] = grad_unbroadcast(g, g->dx[0], logits, &labels->type.shape);
    ir_value *all_logits = MAKE(broadcast_to, logits, grad_shape_of(g, &g->op->out[1]));
    ir_value *slope = TIMES(d, MAKE(neg, MAKE(log_softmax, all_logits)));
    g->dx[1] = grad_unbroadcast(g, slope, labels, &logits->type.shape);
}

#define SOFTMAX(result)                                                                       \
    .inputs = OP_ARGS(ARG("logits", DTYPES_FLOAT, ARG_T | ARG_MIN_RANK(1))),                  \
    .outputs = OP_ARGS(ARG(result, 0, ARG_T)), .traits = OP_SYMBOLIC, .shape = op_same_shape, \
    .eval = softmax_eval, .grad = softmax_grad
#define LOSS_OUTPUTS \
    OP_ARGS(ARG("loss", 0, ARG_T | ARG_RANK(1)), ARG("backprop", 0, ARG_T | ARG_RANK(2)))

const op_def op_softmax = {.name = "Softmax", SOFTMAX("softmax")};
const op_def op_log_softmax = {.name = "LogSoftmax", SOFTMAX("logsoftmax")};

const op_def op_softmax_cross_entropy_with_logits = {
    .name = "SoftmaxCrossEntropyWithLogits",
    .inputs = OP_ARGS(ARG("features", DTYPES_FLOAT, ARG_T), ARG("labels", DTYPES_FLOAT, ARG_T)),
    .outputs = LOSS_OUTPUTS,
    .traits = OP_SYMBOLIC,
    .shape = dense_loss_shape,
    .eval = dense_loss_eval,
    .grad = loss_grad,
};

const op_def op_sparse_softmax_cross_entropy_with_logits = {
    .name = "SparseSoftmaxCrossEntropyWithLogits",
    .inputs = OP_ARGS(ARG("features", DTYPES_FLOAT, ARG_T | ARG_RANK(2)),
                      ARG("labels", DTYPES_INDEX, ARG_RANK(1))),
    .outputs = LOSS_OUTPUTS,
    .traits = OP_SYMBOLIC,
    .shape = sparse_loss_shape,
    .eval = sparse_loss_eval,
    .grad = loss_grad,
};
