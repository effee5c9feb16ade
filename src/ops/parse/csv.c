/* Lines of CSV, read into a tensor for each column. */
#include "ops/ops.h"
#include "ops/string/number.h"
#include "ops/string/strings.h"

#define FIELD_DTYPES (DTYPE(F32) | DTYPE(F64) | DTYPES_INDEX | DTYPE(STRING))

typedef struct {
    attr_dtypes OUT_TYPE;
    str field_delim, na_value;
    bool use_quote_delim;
    attr_ints select_cols; /* empty for all */
} csv_attrs;

static tufa_status *csv_shape(const op_types *t) {
    const csv_attrs *attrs = t->attrs;
    const attr_ints *selected = &attrs->select_cols;
    REQUIRE(attrs->field_delim.size == 1, "field_delim must be one character");
    REQUIRE(!selected->count || selected->count == t->out_count,
            "select_cols must have an entry for each output");
    for (int64_t i = 0; i < selected->count; i++)
        REQUIRE(selected->items[i] > (i ? selected->items[i - 1] : -1),
                "select_cols must be increasing, and not negative");
    for (int i = 1; i < t->in_count; i++)
        REQUIRE(t->in[i].shape.rank <= 1 && shape_count(&t->in[i].shape) <= 1,
                "the default of column %d has shape %s, but must be one value or none", i - 1,
                SHAPE_TEXT(&t->in[i].shape));
    return op_same_shape(t);
}

static bool is_line_break(char c) { return c == '\n' || c == '\r'; }

/* Each takes a field off the front of *rest, and leaves the delimiter after it. */
static tufa_status *take_bare(const csv_attrs *attrs, str *rest, str *field) {
    size_t end = 0;
    for (; end < rest->size && rest->data[end] != attrs->field_delim.data[0]; end++)
        REQUIRE(!is_line_break(rest->data[end]) &&
                    !(attrs->use_quote_delim && rest->data[end] == '"'),
                "a field that is not in quotes has a quote or a line break in it");
    *field = str_slice(*rest, 0, end);
    *rest = str_slice(*rest, end, rest->size);
    return NULL;
}

static tufa_status *take_quoted(const op_call *call, str *rest, str *field) {
    const csv_attrs *attrs = call->attrs;
    const char *s = rest->data;
    size_t end = 1, size = 0;
    for (; end < rest->size && (s[end] != '"' || (end + 1 < rest->size && s[end + 1] == '"'));
         size++)
        end += s[end] == '"' ? 2 : 1;
    REQUIRE(end + 1 == rest->size || (end < rest->size && s[end + 1] == attrs->field_delim.data[0]),
            "a field in quotes must end at its closing quote");
    char *plain;
    TRY_NEW(plain, call->scratch, size);
    for (size_t from = 1, to = 0; to < size; from += s[from] == '"' ? 2 : 1) plain[to++] = s[from];
    *field = (str){plain, size};
    *rest = str_slice(*rest, end + 1, rest->size);
    return NULL;
}

static tufa_status *store_field(const op_call *call, str field, int output, int64_t record) {
    const csv_attrs *attrs = call->attrs;
    const tensor *fallback = &call->in[1 + output];
    if (field.size && !str_equal(field, attrs->na_value))
        return number_parse_element(field, &call->out[output], record);
    REQUIRE(fallback->count, "it is empty, and has no default");
    memcpy(tensor_at(&call->out[output], record), fallback->data, tensor_bytes(fallback));
    return NULL;
}

static tufa_status *read_record(const op_call *call, str rest, int64_t record) {
    const csv_attrs *attrs = call->attrs;
    const attr_ints *selected = &attrs->select_cols;
    int stored = 0;
    /* A line that ends in a delimiter has one more field, which is empty. */
    for (int64_t column = 0, more = rest.size > 0; more; column++) {
        bool had_text = rest.size;
        while (rest.size && is_line_break(rest.data[0])) rest = str_slice(rest, 1, rest.size);
        if (had_text && !rest.size) break;
        str field = {0};
        bool quoted = attrs->use_quote_delim && str_starts_with(rest, str_of("\""));
        TRY(quoted ? take_quoted(call, &rest, &field) : take_bare(attrs, &rest, &field));
        more = rest.size > 0;
        rest = str_slice(rest, (size_t)more, rest.size);
        REQUIRE(stored < call->out_count, "it has more than %d fields", call->out_count);
        if (selected->count && selected->items[stored] != column) continue;
        TRY(store_field(call, field, stored, record), "field %" PRId64, column);
        if (++stored == selected->count) break;
    }
    REQUIRE(stored == call->out_count, "it has %d fields, not %d", stored, call->out_count);
    return NULL;
}

static tufa_status *csv_eval(op_call *call) {
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(read_record(call, strings_of(&call->in[0])[i], i), "record %" PRId64, i);
    return NULL;
}

const op_def op_decode_csv = {
    .name = "DecodeCSV",
    .inputs = OP_ARGS(ARG("records", DTYPE(STRING)),
                      ARG("record_defaults", FIELD_DTYPES, 0, ARG_DTYPES(csv_attrs, OUT_TYPE))),
    .outputs = OP_ARGS(ARG("output", FIELD_DTYPES, 0, ARG_DTYPES(csv_attrs, OUT_TYPE))),
    .attrs = OP_ATTRS(
        csv_attrs, OP_ATTR(csv_attrs, OUT_TYPE), OP_ATTR(csv_attrs, field_delim, OP_STRING(",")),
        OP_ATTR(csv_attrs, use_quote_delim, true), OP_ATTR(csv_attrs, na_value, OP_STRING("")),
        OP_ATTR(csv_attrs, select_cols, 0)),
    .traits = OP_ANY_RANK,
    .shape = csv_shape,
    .eval = csv_eval,
};
