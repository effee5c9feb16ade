/* Decoding the logits [time, batch, classes] of a CTC model into sparse tensors of labels. */
#include "ops/nn/ctc_beam.h"
#include "ops/ops.h"

typedef struct {
    bool merge_repeated;
    int64_t blank_index;
} greedy_attrs;

typedef struct {
    tufa_status *(*decode)(op_call *call, const ctc_logits *logits, ctc_path *paths);
} ctc_row;

/* The results are a list of each of these, with an item for each path, and then the scores. */
enum { INDICES, VALUES, DENSE_SHAPE, PARTS };

static tufa_status *ctc_shape(const op_types *t) {
    const int64_t *dims = t->in[0].shape.dims;
    int paths = t->out_count / PARTS;
    REQUIRE(dims[0] != 0 && dims[2] != 0, "inputs of shape %s have no steps or no classes",
            SHAPE_TEXT(&t->in[0].shape));
    for (int p = 0; p < paths; p++) {
        t->out[INDICES * paths + p].shape = SHAPE(DIM_UNKNOWN, 2);
        t->out[DENSE_SHAPE * paths + p].shape = SHAPE(2);
    }
    t->out[PARTS * paths].shape = SHAPE(dims[1], paths);
    return op_expect_shape(t, 1, &SHAPE(dims[1]));
}

static tufa_status *greedy_shape(const op_types *t) {
    int64_t blank = ((const greedy_attrs *)t->attrs)->blank_index,
            classes = shape_last(&t->in[0].shape);
    REQUIRE(!dim_is_known(classes) || (blank >= -classes && blank < classes),
            "blank_index %" PRId64 " is not one of %" PRId64 " classes", blank, classes);
    return ctc_shape(t);
}

static tufa_status *beam_shape(const op_types *t) {
    const ctc_beam_attrs *attrs = t->attrs;
    REQUIRE(attrs->top_paths >= 1 && attrs->top_paths <= attrs->beam_width,
            "top_paths must be in [1, beam_width]");
    REQUIRE(attrs->beam_width <= INT32_MAX, "beam_width is over %d", INT32_MAX);
    return ctc_shape(t);
}

/* This decoder's score is the negated sum of the logits that it takes. */
static tufa_status *greedy_search(op_call *call, const ctc_logits *logits, ctc_path *path) {
    const greedy_attrs *attrs = call->attrs;
    int64_t blank = (attrs->blank_index + logits->classes) % logits->classes, previous = -1;
    TRY_NEW(path->labels, call->scratch, logits->steps);
    for (int64_t t = 0; t < logits->steps; t++) {
        const double *row = logits->first + t * logits->stride;
        int64_t best = 0;
        for (int64_t c = 1; c < logits->classes; c++) best = row[c] > row[best] ? c : best;
        path->log_probability -= row[best];
        if (best != blank && !(attrs->merge_repeated && best == previous))
            path->labels[path->length++] = best;
        previous = best;
    }
    return NULL;
}

/* Writes path `p` of every sequence. */
static tufa_status *store_paths(op_call *call, const ctc_path *found, int64_t batch, int p) {
    int paths = call->out_count / PARTS;
    int64_t total = 0, longest = 0;
    for (int64_t b = 0; b < batch; b++) {
        total += found[b * paths + p].length;
        longest = int_max(longest, found[b * paths + p].length);
    }
    TRY(op_allocate(call, INDICES * paths + p, &SHAPE(total, 2)));
    TRY(op_allocate(call, VALUES * paths + p, &SHAPE(total)));
    TRY(op_allocate(call, DENSE_SHAPE * paths + p, &SHAPE(2)));
    tensor_store_ints(&call->out[DENSE_SHAPE * paths + p], 0, 2, (int64_t[]){batch, longest});
    int64_t *index = call->out[INDICES * paths + p].data,
            *value = call->out[VALUES * paths + p].data;
    for (int64_t b = 0; b < batch; b++) {
        const ctc_path *path = &found[b * paths + p];
        for (int64_t i = 0; i < path->length; i++)
            *index++ = b, *index++ = i, *value++ = path->labels[i];
        tensor_set_real(&call->out[PARTS * paths], b * paths + p, path->log_probability);
    }
    return NULL;
}

static tufa_status *ctc_eval(op_call *call) {
    const ctc_row *row = call->op->def->row;
    const int64_t *dims = call->in[0].shape.dims, batch = dims[1], classes = dims[2];
    int paths = call->out_count / PARTS;
    double *values;
    ctc_path *found;
    TRY(tensor_reals(&call->in[0], call->scratch, &values));
    TRY_NEW(found, call->scratch, batch * paths);
    for (int64_t b = 0; b < batch; b++) {
        int64_t steps = tensor_int(&call->in[1], b);
        REQUIRE(steps <= dims[0],
                "sequence_length holds %" PRId64 ", but there are %" PRId64 " steps", steps,
                dims[0]);
        ctc_logits logits = {values + b * classes, int_max(steps, 0), batch * classes, classes};
        TRY(row->decode(call, &logits, found + b * paths));
    }
    TRY(op_allocate(call, PARTS * paths, &SHAPE(batch, paths)));
    for (int p = 0; p < paths; p++) TRY(store_paths(call, found, batch, p));
    return NULL;
}

#define DECODER(decode, flags, ...)                                                          \
    .inputs = OP_ARGS(ARG("inputs", DTYPE(F32) | DTYPE(F64), ARG_T | ARG_RANK(3)),           \
                      ARG("sequence_length", DTYPE(I32), ARG_RANK(1))),                      \
    .outputs = OP_ARGS(ARG("decoded_indices", DTYPE(I64), flags | ARG_RANK(2), __VA_ARGS__), \
                       ARG("decoded_values", DTYPE(I64), flags | ARG_RANK(1), __VA_ARGS__),  \
                       ARG("decoded_shape", DTYPE(I64), flags | ARG_RANK(1), __VA_ARGS__),   \
                       ARG("log_probability", 0, ARG_T | ARG_RANK(2))),                      \
    .traits = OP_DYNAMIC | OP_SYMBOLIC, .row = &(const ctc_row){decode}, .eval = ctc_eval

const op_def op_ctc_greedy_decoder = {
    .name = "CTCGreedyDecoder",
    DECODER(greedy_search, 0),
    .attrs = OP_ATTRS(greedy_attrs, OP_ATTR(greedy_attrs, merge_repeated, false),
                      OP_ATTR(greedy_attrs, blank_index, -1)),
    .shape = greedy_shape,
};

const op_def op_ctc_beam_search_decoder = {
    .name = "CTCBeamSearchDecoder",
    DECODER(ctc_beam_search, ARG_LIST, ARG_LENGTH(ctc_beam_attrs, top_paths)),
    .attrs =
        OP_ATTRS(ctc_beam_attrs, OP_ATTR(ctc_beam_attrs, beam_width),
                 OP_ATTR(ctc_beam_attrs, top_paths), OP_ATTR(ctc_beam_attrs, merge_repeated, true)),
    .shape = beam_shape,
};
