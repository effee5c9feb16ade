/* The ops of a SentencePiece model. */
#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/string/strings.h"
#include "ops/text/pieces.h"

typedef struct {
    str model;
    tufa_dtype out_type, Tsplits;
    bool return_nbest;
} pieces_attrs;

#define HANDLE ARG("sp_handle", DTYPE(RESOURCE))
#define FLAG(name) ARG(name, DTYPE(BOOL), ARG_RANK(0))
#define FLAGS FLAG("add_bos"), FLAG("add_eos"), FLAG("reverse")
#define VALUE_DTYPES (DTYPE(I32) | DTYPE(STRING))

static tufa_status *load(const void *attrs, object **out) {
    TRY(pieces_load(((const pieces_attrs *)attrs)->model, (piece_model **)out), "its model");
    return NULL;
}

/* A model never changes, so it does not matter who shares it. */
static tufa_status *model_eval(op_call *call) {
    void *model;
    TRY(op_own_resource(call, &pieces_class, load, call->attrs, &model));
    return tensor_of_object(TUFA_RESOURCE, model, &call->out[0]);
}

const op_def op_sentencepiece = {
    .name = "SentencepieceOp",
    .outputs = OP_ARGS(ARG("handle", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = OP_ATTRS(pieces_attrs, OP_ATTR(pieces_attrs, model, OP_STRING(""))),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = model_eval,
};

static tufa_status *model_of(const op_call *call, const piece_model **out) {
    return tensor_object(&call->in[0], &pieces_class, (void **)out);
}

static tufa_status *name_of(const piece_model *m, int64_t id, str *out) {
    REQUIRE(id >= 0 && id < m->count, "there is no piece %" PRId64 " among %" PRId64, id, m->count);
    *out = m->pieces[id].text;
    return NULL;
}

/* ---- Between text and pieces ---- */

/* The model, and what the last three operands ask for. */
typedef struct {
    const piece_model *model;
    const piece *first, *last;
    bool reverses;
    text *buffer; /* for tokenizing */
    int64_t *splits; /* these two for detokenizing */
    str *names;
} codec;

static tufa_status *find_marker(const piece_model *m, const tensor *wanted, const char *name,
                                const piece **out) {
    *out = tensor_int(wanted, 0) ? pieces_named(m, str_of(name)) : NULL;
    REQUIRE(*out != m->unknown, "the model has no piece \"%s\"", name);
    return NULL;
}

static tufa_status *begin_codec(const op_call *call, codec *c) {
    const tensor *flags = &call->in[call->in_count - 3];
    TRY(model_of(call, &c->model));
    c->reverses = tensor_int(&flags[2], 0);
    TRY(find_marker(c->model, &flags[0], c->model->trainer->begin_piece, &c->first));
    return find_marker(c->model, &flags[1], c->model->trainer->end_piece, &c->last);
}

static tufa_status *add_marker(const op_call *call, const codec *c, const piece *p,
                               token_list *out) {
    return p ? LIST_PUSH(call->scratch, out, (token){p->text, .id = p - c->model->pieces}) : NULL;
}

static tufa_status *tokenize(const op_call *call, const void *context, str in, token_list *out) {
    const codec *c = context;
    size_t first = out->count;
    TRY(pieces_normalize(c->model, in, c->buffer));
    TRY(string_keep(call, c->buffer, &in));
    TRY(add_marker(call, c, c->first, out));
    TRY(pieces_segment(c->model, in, call->scratch, out));
    TRY(add_marker(call, c, c->last, out));
    for (size_t end = out->count; c->reverses && first + 1 < end; first++, end--) {
        token earlier = out->items[first];
        out->items[first] = out->items[end - 1];
        out->items[end - 1] = earlier;
    }
    return NULL;
}

static tufa_status *tokenize_through(text *buffer, op_call *call) {
    codec c = {.buffer = buffer};
    token_rows rows;
    bool is_plain = !((const pieces_attrs *)call->attrs)->return_nbest;
    for (int64_t i = 0; i < call->in[2].count; i++)
        is_plain &= tensor_int(&call->in[2], i) == 0 || tensor_int(&call->in[2], i) == 1;
    if (!is_plain)
        return status_unimplemented("sampling and lists of the n best are not supported");
    TRY(begin_codec(call, &c));
    TRY(tokens_of(call, &call->in[1], tokenize, &c, &rows));
    TRY(tokens_give_values(call, 0, &rows));
    return tokens_give_splits(call, 1, &rows);
}

static tufa_status *tokenize_eval(op_call *call) {
    text buffer = {0};
    tufa_status *error = tokenize_through(&buffer, call);
    text_free(&buffer);
    return error;
}

const op_def op_sentencepiece_tokenize = {
    .name = "SentencepieceTokenizeOp",
    .inputs = OP_ARGS(HANDLE, ARG("input", DTYPE(STRING)), ARG("nbest_size", DTYPE(I32)),
                      ARG("alpha", DTYPE(F32)), FLAGS),
    .outputs =
        OP_ARGS(ARG("output_values", VALUE_DTYPES, ARG_RANK(1), ARG_DTYPE(pieces_attrs, out_type)),
                ARG("output_splits", DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(pieces_attrs, Tsplits))),
    .attrs = OP_ATTRS(pieces_attrs, OP_ATTR(pieces_attrs, out_type, TUFA_I32),
                      OP_ATTR(pieces_attrs, Tsplits, TUFA_I64),
                      OP_ATTR(pieces_attrs, return_nbest, false)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = tokenize_eval,
};

static tufa_status *write_joined(const op_call *call, const void *context, int64_t row, text *out) {
    const codec *c = context;
    const tensor *values = &call->in[1];
    const int64_t first = c->splits[row], count = c->splits[row + 1] - first;
    for (int64_t i = 0; i < count; i++) {
        str *name = &c->names[c->reverses ? count - 1 - i : i];
        if (values->dtype == TUFA_STRING) *name = strings_of(values)[first + i];
        else TRY(name_of(c->model, tensor_int(values, first + i), name));
        TRY(op_pace(call, 200 + 100 * (int64_t)name->size)); /* rows add up */
    }
    return pieces_join(c->model, c->names, count, out);
}

static tufa_status *detokenize_eval(op_call *call) {
    codec c = {0};
    TRY(begin_codec(call, &c));
    TRY(string_row_splits(call, &call->in[2], call->in[1].count, &c.splits));
    TRY_NEW(c.names, call->scratch, call->in[1].count);
    TRY(op_allocate(call, 0, &SHAPE(call->in[2].count - 1)));
    return string_fill(call, write_joined, &c);
}

const op_def op_sentencepiece_detokenize = {
    .name = "SentencepieceDetokenizeOp",
    .inputs = OP_ARGS(HANDLE, ARG("input_values", VALUE_DTYPES, ARG_RANK(1)),
                      ARG("input_splits", DTYPES_INDEX, ARG_RANK(1)), FLAGS),
    .outputs = OP_ARGS(TOKENS_ARG("output", STRING)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = detokenize_eval,
};

/* ---- The vocabulary ---- */

static tufa_status *size_eval(op_call *call) {
    const piece_model *m;
    TRY(model_of(call, &m));
    tensor_set_int(&call->out[0], 0, m->count);
    return NULL;
}

const op_def op_sentencepiece_vocab_size = {
    .name = "SentencepieceVocabSizeOp",
    .inputs = OP_ARGS(HANDLE),
    .outputs = OP_ARGS(ARG("vocab_size", DTYPE(I32), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = size_eval,
};

static tufa_status *translate_shape(const op_types *t) {
    t->out[0].shape = t->in[1].shape;
    return NULL;
}

static tufa_status *translate_eval(op_call *call) {
    const tensor *in = &call->in[1], *out = &call->out[0];
    const piece_model *m;
    TRY(model_of(call, &m));
    for (int64_t i = 0; i < in->count; i++) {
        str *name = &strings_of(in->dtype == TUFA_STRING ? in : out)[i];
        if (in->dtype != TUFA_STRING) TRY(name_of(m, tensor_int(in, i), name));
        else tensor_set_int(out, i, pieces_named(m, *name) - m->pieces);
        TRY(op_pace(call, 200 + 100 * (int64_t)name->size));
    }
    return NULL;
}

#define TRANSLATES(op_name, from, to)                                                         \
    {                                                                                         \
        .name = op_name, .inputs = OP_ARGS(HANDLE, ARG("input", DTYPE(from))),                \
        .outputs = OP_ARGS(ARG("values", DTYPE(to))), .traits = OP_READS_STATE | OP_ANY_RANK, \
        .shape = translate_shape, .eval = translate_eval,                                     \
    }

const op_def op_sentencepiece_id_to_string = TRANSLATES("SentencepieceIdToStringOp", I32, STRING);
const op_def op_sentencepiece_string_to_id = TRANSLATES("SentencepieceStringToIdOp", STRING, I32);
