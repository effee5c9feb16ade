/* BERT's tokenizer: each word is cut into the longest pieces that a table has, from the left. */
#include "data/utf8.h"
#include "ops/lookup/table.h"
#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"

enum { ROW_LENGTHS, ROW_SPLITS };

typedef struct {
    str suffix_indicator, unknown_token;
    int64_t max_bytes_per_word, max_chars_per_token;
    bool use_unknown_token, split_unknown_characters;
    int output_row_partition_type;
} wordpiece_attrs;

typedef struct {
    table *vocabulary;
    text *key;
    size_t *ends; /* room for one for each byte of a word */
} cutter;

static tufa_status *is_known(const op_call *call, const cutter *c, str piece, bool *out) {
    const int64_t absent = -1;
    tensor key = tensor_borrow(TUFA_STRING, SHAPE_SCALAR, &piece), id = {0};
    tensor fallback = tensor_borrow(TUFA_I64, SHAPE_SCALAR, &absent);
    tufa_status *error = table_find(c->vocabulary, call->env->budget, &key, &fallback, &id);
    *out = !error && tensor_int(&id, 0) != absent;
    tensor_release(&id);
    return error ?: op_pace(call, 500 + (int64_t)piece.size);
}

/* Makes the key a piece as the vocabulary spells it, at byte `begin` of its word. */
static tufa_status *spell(const op_call *call, const cutter *c, size_t begin, str piece) {
    const wordpiece_attrs *a = call->attrs;
    c->key->size = 0;
    if (begin) text_append(c->key, a->suffix_indicator.data, a->suffix_indicator.size);
    text_append(c->key, piece.data, piece.size);
    return text_status(c->key);
}

/* Leaves the piece in the key. *end is `begin` if there is none. */
static tufa_status *longest_piece(const op_call *call, const cutter *c, str word, size_t begin,
                                  size_t *end) {
    const wordpiece_attrs *a = call->attrs;
    int64_t count = 0, most = a->max_chars_per_token > 0 ? a->max_chars_per_token : INT64_MAX;
    for (size_t at = begin; at < word.size && count < most; c->ends[count++] = at)
        utf8_read(word, &at);
    for (bool found; count-- > 0;) {
        TRY(spell(call, c, begin, str_slice(word, begin, *end = c->ends[count])));
        TRY(is_known(call, c, text_str(c->key), &found));
        if (found) return NULL;
    }
    *end = a->split_unknown_characters ? c->ends[0] : begin;
    return a->use_unknown_token ? spell(call, c, begin, a->unknown_token) : NULL;
}

static tufa_status *cut_word(const op_call *call, const void *context, str word, token_list *out) {
    const cutter *c = context;
    const wordpiece_attrs *a = call->attrs;
    const size_t first = out->count;
    token whole = {a->use_unknown_token ? a->unknown_token : word, .end = (int64_t)word.size};
    if ((int64_t)word.size > a->max_bytes_per_word) {
        whole.end = (int64_t)whole.text.size; /* as in TensorFlow, even if it is not the word's */
        return LIST_PUSH(call->scratch, out, whole);
    }
    for (size_t begin = 0, end = 0; begin < word.size; begin = end) {
        TRY(longest_piece(call, c, word, begin, &end));
        if (end == begin) {
            out->count = first;
            return LIST_PUSH(call->scratch, out, whole);
        }
        token piece = {.begin = (int64_t)begin, .end = (int64_t)end};
        TRY(string_keep(call, c->key, &piece.text));
        TRY(LIST_PUSH(call->scratch, out, piece));
    }
    return NULL;
}

static tufa_status *cut_words(op_call *call, text *key) {
    const wordpiece_attrs *a = call->attrs;
    cutter c = {.key = key};
    token_rows rows;
    int64_t longest = 0;
    for (int64_t i = 0; i < call->in[0].count; i++)
        longest = int_max(longest, (int64_t)strings_of(&call->in[0])[i].size);
    TRY_NEW(c.ends, call->scratch, int_clamp(a->max_bytes_per_word, 0, longest));
    TRY(table_of(&call->in[1], &c.vocabulary));
    TRY(tokens_of(call, &call->in[0], cut_word, &c, &rows));
    TRY(tokens_give_values(call, 0, &rows));
    TRY(tokens_give_offsets(call, 2, &rows));
    return a->output_row_partition_type == ROW_SPLITS ? tokens_give_splits(call, 1, &rows)
                                                      : tokens_give_lengths(call, 1, &rows);
}

static tufa_status *wordpiece_eval(op_call *call) {
    text key = {0};
    tufa_status *error = cut_words(call, &key);
    text_free(&key);
    return error;
}

const op_def op_wordpiece_tokenize = {
    .name = "WordpieceTokenizeWithOffsets",
    .inputs =
        OP_ARGS(ARG("input_values", DTYPE(STRING)), ARG("vocab_lookup_table", DTYPE(RESOURCE))),
    .outputs = OP_ARGS(TOKENS_ARG("output_values", STRING), TOKENS_ARG("output_row_lengths", I64),
                       TOKENS_ARG("start_values", I64), TOKENS_ARG("limit_values", I64)),
    .attrs = OP_ATTRS(
        wordpiece_attrs, OP_ATTR(wordpiece_attrs, suffix_indicator),
        OP_ATTR(wordpiece_attrs, max_bytes_per_word),
        OP_ATTR(wordpiece_attrs, max_chars_per_token, 0),
        OP_ATTR(wordpiece_attrs, use_unknown_token), OP_ATTR(wordpiece_attrs, unknown_token),
        OP_ATTR(wordpiece_attrs, split_unknown_characters, false),
        OP_ENUM(wordpiece_attrs, output_row_partition_type, "row_lengths row_splits", ROW_LENGTHS)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = wordpiece_eval,
};
