/* Splitting strings into a sparse matrix of tokens, with a row for each string. */
#include "ops/ops.h"
#include "ops/string/strings.h"

typedef struct {
    bool skip_empty;
    int64_t maxsplit; /* negative for no limit */
} split_attrs;

/* The text is split twice: to count the tokens, while `values` is NULL, and then to write them. */
typedef struct {
    const split_attrs *attrs;
    str separator;
    bool separates[256];
    int64_t *indices;
    str *values;
    int64_t count, row, column;
} splitter;

static void emit(splitter *s, str token) {
    if (s->values) {
        s->indices[2 * s->count] = s->row;
        s->indices[2 * s->count + 1] = s->column;
        s->values[s->count] = token;
    }
    s->count++, s->column++;
}

static void split_bytes(splitter *s, str in) {
    for (size_t i = 0; i < in.size; i++) emit(s, (str){in.data + i, 1});
}

static void split_at_any_byte(splitter *s, str in) {
    for (size_t begin = 0, end = 0; in.size && end <= in.size; begin = ++end) {
        while (end < in.size && !s->separates[(uint8_t)in.data[end]]) end++;
        if (end > begin || !s->attrs->skip_empty) emit(s, str_slice(in, begin, end));
    }
}

static void split_at_spaces(splitter *s, str in) {
    while (s->column != s->attrs->maxsplit) {
        if (!(in = string_skip_spaces(in)).size) return;
        size_t end = 0;
        while (end < in.size && !string_is_space(in.data[end])) end++;
        emit(s, str_slice(in, 0, end));
        in = str_slice(in, end, in.size);
    }
    emit(s, s->column ? string_skip_spaces(in) : in);
}

static void split_at_separator(splitter *s, str in) {
    while (s->column != s->attrs->maxsplit && in.size) {
        const char *found = memmem(in.data, in.size, s->separator.data, s->separator.size);
        if (!found) break;
        emit(s, str_slice(in, 0, (size_t)(found - in.data)));
        in = str_slice(in, (size_t)(found - in.data) + s->separator.size, in.size);
    }
    emit(s, in);
}

typedef struct {
    void (*with_separator)(splitter *s, str in);
    void (*without)(splitter *s, str in);
} split_row;

/* Gives the length of the longest row. */
static int64_t split_all(const op_call *call, splitter *s) {
    const split_row *row = call->op->def->row;
    int64_t longest = 0;
    for (s->count = s->row = 0; s->row < call->in[0].count; s->row++) {
        s->column = 0;
        (s->separator.size ? row->with_separator : row->without)(s,
                                                                 strings_of(&call->in[0])[s->row]);
        longest = int_max(longest, s->column);
    }
    return longest;
}

static tufa_status *split_shape(const op_types *t) {
    t->out[0].shape = SHAPE(DIM_UNKNOWN, 2);
    t->out[2].shape = SHAPE(2);
    return NULL;
}

static tufa_status *split_eval(op_call *call) {
    splitter s = {.attrs = call->attrs, .separator = strings_of(&call->in[1])[0]};
    for (size_t i = 0; i < s.separator.size; i++) s.separates[(uint8_t)s.separator.data[i]] = true;
    split_all(call, &s);
    TRY(op_allocate(call, 0, &SHAPE(s.count, 2)));
    TRY(op_allocate(call, 1, &SHAPE(s.count)));
    TRY(op_allocate(call, 2, &SHAPE(2)));
    s.indices = call->out[0].data;
    s.values = call->out[1].data;
    tensor_set_int(&call->out[2], 0, call->in[0].count);
    tensor_set_int(&call->out[2], 1, split_all(call, &s));
    return NULL;
}

#define SPLITS(separator, ...)                                                                \
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING), ARG_RANK(1)),                               \
                      ARG(separator, DTYPE(STRING), ARG_RANK(0))),                            \
    .outputs = OP_ARGS(ARG("indices", DTYPE(I64)), ARG("values", DTYPE(STRING), ARG_RANK(1)), \
                       ARG("shape", DTYPE(I64))),                                             \
    .traits = OP_DYNAMIC | OP_ANY_RANK, .row = &(const split_row){__VA_ARGS__},               \
    .shape = split_shape, .eval = split_eval

const op_def op_string_split = {
    .name = "StringSplit",
    .attrs = OP_ATTRS(split_attrs, OP_ATTR(split_attrs, skip_empty, true)),
    SPLITS("delimiter", split_at_any_byte, split_bytes),
};

const op_def op_string_split_v2 = {
    .name = "StringSplitV2",
    .attrs = OP_ATTRS(split_attrs, OP_ATTR(split_attrs, maxsplit, -1)),
    SPLITS("sep", split_at_separator, split_at_spaces),
};
