/* The CTC loss and its gradient, by the forward and backward sums of Graves et al. (2006).
 * A path runs through states, which are the labels with a blank around each. */
#include <math.h>

#include "ops/grad.h"
#include "ops/math/totals.h"
#include "ops/sparse/sparse.h"

enum { LOGITS, LABEL_INDICES, LABEL_VALUES, SEQUENCE_LENGTH };

typedef struct {
    bool preprocess_collapse_repeated, ctc_merge_repeated, ignore_longer_outputs_than_inputs;
} ctc_loss_attrs;

typedef struct {
    double *logits; /* of the first step; they become log probabilities, and then the gradient */
    int64_t steps, stride, classes;
    int64_t *states, state_count;
    bool merge_repeated;
} lattice;

static tufa_status *ctc_loss_shape(const op_types *t) {
    const tensor_shape *logits = &t->in[LOGITS].shape;
    REQUIRE(shape_count(logits) != 0, "inputs of shape %s are empty", SHAPE_TEXT(logits));
    TRY(op_expect_shape(t, LABEL_INDICES, &SHAPE(t->in[LABEL_VALUES].shape.dims[0], 2)));
    t->out[0].shape = SHAPE(logits->dims[1]);
    t->out[1].shape = *logits;
    return op_expect_shape(t, SEQUENCE_LENGTH, &t->out[0].shape);
}

/* Labels from the blank's class up are padding. */
static tufa_status *list_states(const ctc_loss_attrs *attrs, const int32_t *labels, int64_t count,
                                lattice *l) {
    int64_t blank = l->classes - 1;
    l->states[l->state_count++] = blank;
    for (int64_t i = 0; i < count; i++) {
        if (labels[i] >= blank) continue;
        REQUIRE(labels[i] >= 0, "label %" PRId32 " is negative", labels[i]);
        REQUIRE(i == 0 || labels[i - 1] < blank, "label %" PRId32 " follows a blank", labels[i]);
        if (i && attrs->preprocess_collapse_repeated && labels[i] == labels[i - 1]) continue;
        l->states[l->state_count++] = labels[i];
        l->states[l->state_count++] = blank;
    }
    return NULL;
}

/* The sum over the states that lead to `u`, which lie on the side `from`: -1 or 1. */
static double arrivals(const lattice *l, const double *sums, int64_t u, int64_t from) {
    bool is_blank = u % 2 == 0;
    int64_t near = u + from, far = near + from;
    double sum = is_blank || l->merge_repeated ? sums[u] : -INFINITY;
    if (near >= 0 && near < l->state_count) sum = log_add_exp(sum, sums[near]);
    if (!is_blank && far >= 0 && far < l->state_count &&
        !(l->merge_repeated && l->states[far] == l->states[u]))
        sum = log_add_exp(sum, sums[far]);
    return sum;
}

/* Fills [steps, states] with the log probability of the paths from one end to each state, that
 * state's own output included. */
static tufa_status *sum_paths(const op_call *call, const lattice *l, bool forward, double **out) {
    int64_t count = l->state_count, from = forward ? -1 : 1;
    TRY(op_scratch(call, dim_mul(l->steps, count), sizeof **out, out));
    for (int64_t i = 0; i < l->steps; i++) {
        int64_t t = forward ? i : l->steps - 1 - i;
        double *sums = *out + t * count;
        for (int64_t u = 0; u < count; u++) {
            bool at_end = forward ? u < 2 : u >= count - 2;
            double before = i ? arrivals(l, sums + from * count, u, from) : at_end ? 0 : -INFINITY;
            sums[u] = before + l->logits[t * l->stride + l->states[u]];
        }
        TRY(caps_check_time());
    }
    return NULL;
}

static void normalize(double *logits, int64_t classes) {
    double total = -INFINITY;
    for (int64_t c = 0; c < classes; c++) total = log_add_exp(total, logits[c]);
    for (int64_t c = 0; c < classes; c++) logits[c] -= total;
}

static tufa_status *sequence_loss(const op_call *call, const lattice *l, double *loss) {
    double *forward, *backward;
    int64_t count = l->state_count;
    for (int64_t t = 0; t < l->steps; t++) normalize(l->logits + t * l->stride, l->classes);
    TRY(sum_paths(call, l, true, &forward));
    TRY(sum_paths(call, l, false, &backward));
    double total = log_add_exp(backward[0], backward[1]);
    *loss = -total;
    for (int64_t t = 0; t < l->steps; t++, forward += count, backward += count) {
        double *row = l->logits + t * l->stride;
        for (int64_t u = 0; u < count; u++) {
            double through = forward[u] + backward[u];
            forward[u] = through == -INFINITY ? 0 : exp(through - row[l->states[u]] - total);
        }
        for (int64_t c = 0; c < l->classes; c++) row[c] = exp(row[c]);
        for (int64_t u = 0; u < count; u++) row[l->states[u]] -= forward[u];
    }
    return NULL;
}

static tufa_status *run_sequence(const op_call *call, int64_t b, const int32_t *labels,
                                 int64_t label_count, double *logits) {
    const ctc_loss_attrs *attrs = call->attrs;
    const int64_t *dims = call->in[LOGITS].shape.dims;
    lattice l = {.logits = logits + b * dims[2],
                 .steps = tensor_int(&call->in[SEQUENCE_LENGTH], b),
                 .stride = dims[1] * dims[2],
                 .classes = dims[2],
                 .merge_repeated = attrs->ctc_merge_repeated};
    REQUIRE(l.steps >= 0 && l.steps <= dims[0],
            "its length is %" PRId64 ", but there are %" PRId64 " steps", l.steps, dims[0]);
    REQUIRE(label_count <= l.steps || attrs->ignore_longer_outputs_than_inputs,
            "%" PRId64 " steps are too few for %" PRId64 " labels", l.steps, label_count);
    TRY_NEW(l.states, call->scratch, 2 * label_count + 1);
    TRY(list_states(attrs, labels, label_count, &l));
    REQUIRE(l.state_count > 1, "it has no labels");
    double loss = 0;
    if (label_count > l.steps) l.steps = 0;
    if (l.steps) TRY(sequence_loss(call, &l, &loss));
    for (int64_t t = l.steps; t < dims[0]; t++)
        memset(l.logits + t * l.stride, 0, (size_t)l.classes * sizeof *l.logits);
    tensor_set_real(&call->out[0], b, loss);
    return NULL;
}

static tufa_status *ctc_loss_eval(op_call *call) {
    const tensor *values = &call->in[LABEL_VALUES];
    int64_t batch = call->out[0].count;
    sparse_tensor labels = {values->count, 2, call->in[LABEL_INDICES].data,
                            (int64_t[]){batch, INT64_MAX}, *values};
    double *logits;
    TRY(sparse_check_bounds(&labels), "labels");
    TRY(sparse_check_order(&labels), "labels");
    TRY(tensor_reals(&call->in[LOGITS], call->scratch, &logits));
    for (int64_t b = 0, end = 0; b < batch; b++) {
        int64_t begin = end;
        while (end < labels.count && *sparse_index(&labels, end) == b) end++;
        TRY(run_sequence(call, b, tensor_at(values, begin), end - begin, logits),
            "sequence %" PRId64, b);
    }
    tensor_store_reals(&call->out[1], 0, call->out[1].count, logits);
    return NULL;
}

static void ctc_loss_grad(op_grad *g) {
    if (grad_of_first_only(g))
        g->dx[0] = TIMES(MAKE(expand_dims, g->dy[0], INT32(-1)), &g->op->out[1]);
}

const op_def op_ctc_loss = {
    .name = "CTCLoss",
    .inputs =
        OP_ARGS(ARG("inputs", DTYPE(F32) | DTYPE(F64), ARG_T | ARG_RANK(3)),
                SPARSE_INDICES("labels_indices"), ARG("labels_values", DTYPE(I32), ARG_RANK(1)),
                ARG("sequence_length", DTYPE(I32), ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("loss", 0, ARG_T), ARG("gradient", 0, ARG_T)),
    .attrs = OP_ATTRS(ctc_loss_attrs, OP_ATTR(ctc_loss_attrs, preprocess_collapse_repeated, false),
                      OP_ATTR(ctc_loss_attrs, ctc_merge_repeated, true),
                      OP_ATTR(ctc_loss_attrs, ignore_longer_outputs_than_inputs, false)),
    .traits = OP_SYMBOLIC,
    .shape = ctc_loss_shape,
    .eval = ctc_loss_eval,
    .grad = ctc_loss_grad,
};
