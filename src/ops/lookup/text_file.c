/* Filling a table from a vocabulary file, which has an entry on each line. */
#include "ops/interpret.h"
#include "ops/io/files.h"
#include "ops/lookup/table.h"
#include "ops/ops.h"
#include "ops/string/number.h"

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 }; /* any other index counts the line's columns */

typedef struct {
    int64_t key_index, value_index, vocab_size, offset;
    str delimiter;
} text_file_attrs;

static tufa_status *text_file_shape(const op_types *t) {
    const text_file_attrs *attrs = t->attrs;
    REQUIRE(attrs->key_index >= WHOLE_LINE && attrs->value_index >= WHOLE_LINE &&
                attrs->vocab_size >= -1,
            "key_index, value_index or vocab_size is out of range");
    REQUIRE(attrs->delimiter.size == 1, "the delimiter must be one character");
    return NULL;
}

/* The text has carriage returns dropped wherever they stand, as TensorFlow does. */
static tufa_status *read_text(const op_call *call, const char *path, str *out) {
    TRY(files_read(call, path, out));
    char *kept = (char *)out->data;
    for (size_t i = 0; i < out->size; i++)
        if (out->data[i] != '\r') *kept++ = out->data[i];
    out->size = (size_t)(kept - out->data);
    return NULL;
}

static tufa_status *column_of(str line, char delimiter, int64_t index, str *out) {
    str rest = line;
    bool ends_open = line.data[line.size - 1] == delimiter; /* so that a last, empty one follows */
    for (int64_t i = 0; i <= index; i++) {
        if (str_next(&rest, delimiter, out)) continue;
        REQUIRE(ends_open && i == index, "there is no column %" PRId64, index);
        *out = rest;
    }
    return NULL;
}

static tufa_status *read_field(const text_file_attrs *attrs, str line, int64_t number,
                               int64_t index, const tensor *into) {
    if (index == LINE_NUMBER) {
        REQUIRE(into->dtype == TUFA_I64, "a line number is int64, not %s", dtype_name(into->dtype));
        tensor_set_int(into, number, (int64_t)((uint64_t)number + (uint64_t)attrs->offset));
        return NULL;
    }
    str field = line;
    if (index == WHOLE_LINE)
        REQUIRE(dtype_in(into->dtype, DTYPES_INDEX | DTYPE(STRING)),
                "a whole line cannot be read as %s", dtype_name(into->dtype));
    else TRY(column_of(line, attrs->delimiter.data[0], index, &field));
    TRY(number_parse_element(field, into, number));
    /* TensorFlow adds the offset to an int32 column, but not to an int64 one. */
    if (into->dtype == TUFA_I32)
        tensor_set_int(into, number, tensor_int(into, number) + (int32_t)attrs->offset);
    return NULL;
}

static tufa_status *read_entries(const op_call *call, const table *t, str contents,
                                 tensor entries[2]) {
    const text_file_attrs *attrs = call->attrs;
    int64_t lines = 0;
    for (str rest = contents, line; str_next(&rest, '\n', &line);) lines++;
    REQUIRE(attrs->vocab_size <= lines, "it has %" PRId64 " lines, but vocab_size is %" PRId64,
            lines, attrs->vocab_size);
    if (attrs->vocab_size >= 0) lines = attrs->vocab_size;
    TRY(tensor_alloc(call->env->budget, table_key_dtype(t), &SHAPE(lines), &entries[0]));
    TRY(tensor_alloc(call->env->budget, table_value_dtype(t), &SHAPE(lines), &entries[1]));
    str line;
    for (int64_t i = 0; i < lines && str_next(&contents, '\n', &line); i++) {
        REQUIRE(line.size, "line %" PRId64 " is empty", i + 1);
        TRY(read_field(attrs, line, i, attrs->key_index, &entries[0]), "line %" PRId64, i + 1);
        TRY(read_field(attrs, line, i, attrs->value_index, &entries[1]), "line %" PRId64, i + 1);
    }
    TRY(tensor_seal(&entries[0]));
    return tensor_seal(&entries[1]);
}

static tufa_status *text_file_eval(op_call *call) {
    table *t;
    TRY(table_of(&call->in[0], &t));
    if (table_is_initialized(t)) return NULL;
    str name = *(const str *)call->in[1].data, contents;
    const char *path;
    TRY_ALLOC(path = arena_copy(call->scratch, name.data, name.size));
    TRY(read_text(call, path, &contents));
    tensor entries[2] = {0};
    tufa_status *error = read_entries(call, t, contents, entries);
    if (!error) error = table_initialize(t, call->env->budget, &entries[0], &entries[1]);
    op_release_all(entries, 2);
    TRY(error, "reading %s", path);
    return NULL;
}

const op_def op_initialize_table_from_text_file = {
    .name = "InitializeTableFromTextFileV2",
    .inputs = OP_ARGS(ARG("table_handle", 0, ARG_REF), ARG("filename", DTYPE(STRING), ARG_RANK(0))),
    .attrs = OP_ATTRS(
        text_file_attrs, OP_ATTR(text_file_attrs, key_index), OP_ATTR(text_file_attrs, value_index),
        OP_ATTR(text_file_attrs, vocab_size, -1),
        OP_ATTR(text_file_attrs, delimiter, OP_STRING("\t")), OP_ATTR(text_file_attrs, offset, 0)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE | OP_ANY_RANK,
    .shape = text_file_shape,
    .eval = text_file_eval,
};
