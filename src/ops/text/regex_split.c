/* Splitting at the first group of a pattern. Delimiters that match a second one are tokens too. */
#include "ops/ops.h"
#include "ops/string/regex.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"

typedef struct {
    regex_search *delimiter, *kept;
} splitter;

static tufa_status *add_part(const op_call *call, str whole, const char *begin, const char *end,
                             token_list *out) {
    if (begin == end) return NULL;
    token part = {
        {begin, (size_t)(end - begin)}, .begin = begin - whole.data, .end = end - whole.data};
    return LIST_PUSH(call->scratch, out, part);
}

static tufa_status *split(const op_call *call, const void *context, str in, token_list *out) {
    const splitter *s = context;
    if (!in.size) return NULL;
    /* TensorFlow reads a C string here, which a NUL ends. */
    const char *at = in.data, *end = at + strnlen(at, in.size);
    while (at < end && regex_group_count(s->delimiter)) {
        bool found, keeps = false;
        TRY(regex_find(s->delimiter, (str){at, (size_t)(end - at)}, 0, &found));
        if (!found) break;
        str match = regex_group(s->delimiter, 0), delimiter = regex_group(s->delimiter, 1);
        if (!delimiter.size) return string_fail(in, "has an empty delimiter, so it has no end");
        if (s->kept) TRY(regex_find(s->kept, delimiter, 0, &keeps));
        TRY(add_part(call, in, at, delimiter.data, out));
        if (keeps) TRY(add_part(call, in, delimiter.data, delimiter.data + delimiter.size, out));
        at = match.data + match.size;
    }
    return add_part(call, in, at, end, out);
}

static tufa_status *begin_search(const op_call *call, int index, unsigned flags,
                                 regex_search **out) {
    if (ir_constant_of(call->op->in[index])) flags |= REGEX_CONSTANT;
    return regex_begin(call, strings_of(&call->in[index])[0], flags, out);
}

static tufa_status *split_eval(op_call *call) {
    splitter s = {0};
    token_rows rows;
    TRY(begin_search(call, 1, 0, &s.delimiter));
    if (strings_of(&call->in[2])->size) TRY(begin_search(call, 2, REGEX_WHOLE, &s.kept));
    TRY(tokens_of(call, &call->in[0], split, &s, &rows));
    TRY(tokens_give_values(call, 0, &rows));
    TRY(tokens_give_offsets(call, 1, &rows));
    return tokens_give_splits(call, 3, &rows);
}

const op_def op_regex_split = {
    .name = "RegexSplitWithOffsets",
    .inputs =
        OP_ARGS(ARG("input", DTYPE(STRING)), ARG("delim_regex_pattern", DTYPE(STRING), ARG_RANK(0)),
                ARG("keep_delim_regex_pattern", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(TOKENS_ARG("tokens", STRING), TOKENS_ARG("begin_offsets", I64),
                       TOKENS_ARG("end_offsets", I64), TOKENS_ARG("row_splits", I64)),
    .traits = OP_DYNAMIC,
    .eval = split_eval,
};
