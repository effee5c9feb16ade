/* Matching and replacing by regular expression. The Static forms have attributes for operands. */
#include "ops/ops.h"
#include "ops/string/encoding.h"
#include "ops/string/regex.h"
#include "ops/string/strings.h"

typedef struct {
    str pattern, rewrite;
    bool replace_global;
} regex_attrs;

static tufa_status *begin_search(const op_call *call, unsigned flags, regex_search **out) {
    const regex_attrs *attrs = call->attrs;
    bool is_static = call->in_count == 1;
    if (is_static || ir_constant_of(call->op->in[1])) flags |= REGEX_CONSTANT;
    return regex_begin(call, is_static ? attrs->pattern : strings_of(&call->in[1])[0], flags, out);
}

static tufa_status *full_match_eval(op_call *call) {
    regex_search *search;
    TRY(begin_search(call, REGEX_WHOLE, &search));
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(regex_find(search, strings_of(&call->in[0])[i], 0, (bool *)call->out[0].data + i));
    return NULL;
}

const op_def op_regex_full_match = {
    .name = "RegexFullMatch",
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING)), ARG("pattern", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", DTYPE(BOOL))),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = full_match_eval,
};

const op_def op_static_regex_full_match = {
    .name = "StaticRegexFullMatch",
    STRING_MAP(DTYPE(BOOL)),
    .attrs = OP_ATTRS(regex_attrs, OP_ATTR(regex_attrs, pattern)),
    .shape = op_same_shape,
    .eval = full_match_eval,
};

typedef struct {
    regex_search *search;
    str rewrite; /* in which \0 to \9 stand for groups, and \\ for a backslash */
    bool global;
} replacer;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* RE2 ignores a faulty rewrite, except that a global one is used up to its first unknown escape. */
static bool settle_rewrite(replacer *r) {
    str rewrite = r->rewrite;
    for (size_t i = 0; i < rewrite.size; i++) {
        if (rewrite.data[i] != '\\') continue;
        char next = ++i < rewrite.size ? rewrite.data[i] : '\0';
        if (is_digit(next) && next - '0' > regex_group_count(r->search)) return false;
        if (!is_digit(next) && next != '\\' && i <= r->rewrite.size) r->rewrite.size = i - 1;
    }
    return r->global || r->rewrite.size == rewrite.size;
}

static void write_rewrite(const replacer *r, text *out) {
    for (size_t i = 0; i < r->rewrite.size; i++) {
        bool escaped = r->rewrite.data[i] == '\\';
        const char *c = &r->rewrite.data[i += escaped];
        str piece = escaped && is_digit(*c) ? regex_group(r->search, *c - '0') : (str){c, 1};
        text_append(out, piece.data, piece.size);
    }
}

/* Where the character at `at` ends; a malformed one is a single byte. */
static size_t step_over(str s, size_t at) {
    str rest = str_slice(s, at, s.size);
    if (!rest.size || encoding_read(ENCODING_UTF8, &rest) == CHAR_MALFORMED) return at + 1;
    return s.size - rest.size;
}

static tufa_status *write_replaced(const op_call *call, const void *context, int64_t i, text *out) {
    const replacer *r = context;
    str in = strings_of(&call->in[0])[i];
    if (!in.size) in.data = "";
    size_t copied = 0;
    for (size_t start = 0, replaced = 0; start <= in.size && (r->global || !replaced);) {
        bool found;
        TRY(regex_find(r->search, in, start, &found));
        if (!found) break;
        str match = regex_group(r->search, 0);
        size_t begin = in.size ? (size_t)(match.data - in.data) : 0;
        /* RE2 takes no empty match where the last match ended. */
        if (replaced && !match.size && begin == copied) {
            start = step_over(in, start);
            continue;
        }
        text_append(out, in.data + copied, begin - copied);
        write_rewrite(r, out);
        start = copied = begin + match.size;
        replaced++;
        TRY(text_status(out));
    }
    text_append(out, in.data + copied, in.size - copied);
    return NULL;
}

static tufa_status *replace_eval(op_call *call) {
    const regex_attrs *attrs = call->attrs;
    replacer r = {.rewrite = call->in_count == 1 ? attrs->rewrite : strings_of(&call->in[2])[0],
                  .global = attrs->replace_global};
    TRY(begin_search(call, 0, &r.search));
    if (settle_rewrite(&r)) return string_fill(call, write_replaced, &r);
    mem_copy(call->out[0].data, call->in[0].data, tensor_bytes(&call->in[0]));
    return NULL;
}

const op_def op_regex_replace = {
    .name = "RegexReplace",
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING)), ARG("pattern", DTYPE(STRING), ARG_RANK(0)),
                      ARG("rewrite", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = OP_ATTRS(regex_attrs, OP_ATTR(regex_attrs, replace_global, true)),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = replace_eval,
};

const op_def op_static_regex_replace = {
    .name = "StaticRegexReplace",
    STRING_MAP(DTYPE(STRING)),
    .attrs = OP_ATTRS(regex_attrs, OP_ATTR(regex_attrs, pattern), OP_ATTR(regex_attrs, rewrite),
                      OP_ATTR(regex_attrs, replace_global, true)),
    .shape = op_same_shape,
    .eval = replace_eval,
};
