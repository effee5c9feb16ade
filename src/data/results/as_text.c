/* Results as CSV, where each element is a column, and as JSON Lines. Numbers read back exactly. */
#include <math.h>

#include "base/decimal.h"
#include "data/csv.h"
#include "data/json.h"
#include "data/results/formats.h"
#include "tensor/element.h"

static const char *delimiter_of(results_format format) {
    return format == RESULTS_TSV ? "\t" : ",";
}

/* "name", "name_2", "name_2_0" or "name_cat". */
static void put_name(const result_column *column, int64_t element, text *out) {
    int64_t strides[LIMIT_RANK];
    shape_strides(&column->shape, strides);
    text_add(out, column->name);
    if (column->labels) text_printf(out, "_%.*s", STR_ARGS(column->labels[element]));
    for (int axis = 0; !column->labels && axis < column->shape.rank; axis++)
        if (column->shape.dims[axis] > 1)
            text_printf(out, "_%" PRId64, element / strides[axis] % column->shape.dims[axis]);
}

void results_put_header(results_format format, const result_columns *columns, text *out) {
    if (format == RESULTS_JSONL) return;
    text name = {0};
    LIST_EACH(column, columns)
        for (int64_t i = 0; i < shape_count(&column->shape); i++, name.size = 0) {
            if (out->size) text_add(out, delimiter_of(format));
            put_name(column, i, &name);
            csv_put_text(out, text_str(&name));
        }
    text_add(out, "\n");
    out->failed |= name.failed;
    text_free(&name);
}

/* JSON has no NaN or infinity, so they are spelt as Python and TensorFlow Serving spell them. */
static void put_unusual(const tensor *t, int64_t at, bool as_json, text *out) {
    double value = dtype_in(t->dtype, DTYPES_FLOAT) ? tensor_real(t, at) : 0;
    const char *quote = dtype_in(t->dtype, DTYPES_COMPLEX) ? "\"" : "";
    if (as_json && !isfinite(value))
        text_add(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    else {
        text_add(out, quote);
        tensor_format_element(t, at, out);
        text_add(out, quote);
    }
}

static void put_element(const tensor *t, int64_t at, bool as_json, text *out) {
    char digits[DECIMAL_ROOM], *end = NULL;
    if (t->dtype == TUFA_STRING) (as_json ? json_string : csv_put_text)(out, ((str *)t->data)[at]);
    else if (t->dtype == TUFA_F32 && isfinite(((float *)t->data)[at]))
        end = decimal_write_float(((float *)t->data)[at], digits);
    else if (dtype_in(t->dtype, DTYPES_SIGNED)) end = decimal_write_int(tensor_int(t, at), digits);
    else put_unusual(t, at, as_json, out);
    if (end) text_append(out, digits, (size_t)(end - digits));
}

/* Steps *at past the elements of one sub-array. */
static void put_nested(const tensor *t, int axis, int64_t *at, text *out) {
    if (axis == t->shape.rank) {
        put_element(t, (*at)++, true, out);
        return;
    }
    text_add(out, "[");
    for (int64_t i = 0; i < t->shape.dims[axis]; i++) {
        if (i) text_add(out, ",");
        put_nested(t, axis + 1, at, out);
    }
    text_add(out, "]");
}

static void put_member(const result_column *column, const tensor *t, int64_t at, text *out) {
    json_string(out, str_of(column->name));
    text_add(out, ":");
    if (column->is_json) text_append(out, ((str *)t->data)[at].data, ((str *)t->data)[at].size);
    else put_nested(t, 0, &at, out);
}

void results_put_rows(results_format format, const result_columns *columns, int64_t rows,
                      text *out) {
    bool as_json = format == RESULTS_JSONL;
    const char *delimiter = delimiter_of(format);
    for (int64_t row = 0; row < rows; row++) {
        if (as_json) text_add(out, "{");
        size_t start = out->size;
        LIST_EACH(column, columns) {
            tensor t = tensor_borrow(column->dtype, column->shape, column->data);
            int64_t first = column->is_shared ? 0 : row * t.count;
            for (int64_t i = 0; i < (as_json ? 1 : t.count); i++) {
                if (out->size > start) text_append(out, delimiter, 1);
                if (as_json) put_member(column, &t, first, out);
                else put_element(&t, first + i, false, out);
            }
        }
        text_add(out, as_json ? "}\n" : "\n");
    }
}
