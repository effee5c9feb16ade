/* Filling a template with summaries of tensors, as tf.print shows them. */
#include <math.h>

#include "ops/ops.h"
#include "ops/string/strings.h"

typedef struct {
    str template, placeholder;
    int64_t summarize; /* elements shown at each end of an axis; negative for all */
} format_attrs;

/* Takes what precedes the next placeholder off the front of *rest; false if it was all of it. */
static bool next_literal(const format_attrs *attrs, str *rest, str *literal) {
    const char *found = rest->size ? memmem(rest->data, rest->size, attrs->placeholder.data,
                                            attrs->placeholder.size)
                                   : NULL;
    *literal = str_slice(*rest, 0, found ? (size_t)(found - rest->data) : rest->size);
    if (found) *rest = str_slice(*rest, literal->size + attrs->placeholder.size, rest->size);
    return found;
}

static tufa_status *format_shape(const op_types *t) {
    const format_attrs *attrs = t->attrs;
    REQUIRE(attrs->placeholder.size, "the placeholder is empty");
    int64_t count = 0;
    for (str rest = attrs->template, literal; next_literal(attrs, &rest, &literal);) count++;
    REQUIRE(count == t->in_count, "the template has %" PRId64 " placeholders for %d inputs", count,
            t->in_count);
    return NULL;
}

static void write_quoted(str s, text *out) {
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    text_add(out, "\"");
    for (size_t i = 0; i < s.size; i++) {
        uint8_t c = (uint8_t)s.data[i];
        const char *found = memchr(special, c, sizeof special - 1);
        if (found) text_printf(out, "\\%c", letters[found - special]);
        else if (c < ' ' || c == 0x7f) text_printf(out, "\\%03o", c);
        else text_append(out, &c, 1);
    }
    text_add(out, "\"");
}

/* A few digits if they read back the same, and otherwise all that the type can need. */
static void write_real(double value, bool is_double, text *out) {
    size_t start = out->size;
    text_printf(out, "%.*g", is_double ? 15 : 6, isnan(value) ? fabs(value) : value);
    double back;
    if (!isfinite(value) || !str_to_double(str_slice(text_str(out), start, out->size), &back) ||
        (is_double ? back : (float)back) == value)
        return;
    out->size = start;
    text_printf(out, "%.*g", is_double ? 17 : 9, value);
}

static void write_element(const tensor *t, int64_t i, text *out) {
    if (t->dtype == TUFA_STRING) write_quoted(strings_of(t)[i], out);
    else if (dtype_in(t->dtype, DTYPES_FLOAT))
        write_real(tensor_real(t, i), t->dtype == TUFA_F64, out);
    else if (t->dtype == TUFA_U64) text_printf(out, "%" PRIu64, (uint64_t)tensor_int(t, i));
    else if (dtype_in(t->dtype, DTYPES_COMPLEX | DTYPES_OBJECT)) text_add(out, "?");
    else text_printf(out, "%" PRId64, tensor_int(t, i));
}

static void write_gap(int axis, int rank, text *out) {
    for (int i = axis + 1; i < rank; i++) text_add(out, "\n");
    text_printf(out, "%*s", axis + 1 < rank ? axis + 1 : 1, "");
}

static void write_block(const tensor *t, int axis, int64_t first, int64_t shown, text *out) {
    if (axis == t->shape.rank) {
        if (shown) write_element(t, first, out);
        return;
    }
    int64_t length = t->shape.dims[axis],
            stride = shape_product(&t->shape, axis + 1, t->shape.rank);
    text_add(out, "[");
    for (int64_t i = 0; i < length; i++) {
        bool elides = i == shown && length > 2 * shown;
        if (i || elides) write_gap(axis, t->shape.rank, out);
        if (elides) text_add(out, "..."), i = length - shown - 1;
        else write_block(t, axis + 1, first + i * stride, shown, out);
    }
    text_add(out, "]");
}

static tufa_status *format_eval(op_call *call) {
    const format_attrs *attrs = call->attrs;
    text built = {0};
    str rest = attrs->template, literal;
    tufa_status *error = NULL;
    for (int i = 0; !error && next_literal(attrs, &rest, &literal); i++) {
        const tensor *t = &call->in[i];
        text_append(&built, literal.data, literal.size);
        write_block(t, 0, 0, attrs->summarize < 0 ? t->count : int_min(attrs->summarize, t->count),
                    &built);
        error = text_status(&built) ?: caps_check_time();
    }
    text_append(&built, literal.data, literal.size);
    if (!error) error = string_keep(call, &built, call->out[0].data);
    text_free(&built);
    return error;
}

const op_def op_string_format = {
    .name = "StringFormat",
    .inputs = OP_ARGS(ARG("inputs", 0, ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING), ARG_RANK(0))),
    .attrs = OP_ATTRS(format_attrs, OP_ATTR(format_attrs, template, OP_STRING("%s")),
                      OP_ATTR(format_attrs, placeholder, OP_STRING("%s")),
                      OP_ATTR(format_attrs, summarize, 3)),
    .traits = OP_ANY_RANK,
    .shape = format_shape,
    .eval = format_eval,
};
