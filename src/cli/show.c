#include "cli/show.h"

#include <math.h>
#include <stdio.h>

#include "data/escape.h"
#include "data/view.h"
#include "tensor/element.h"

enum {
    WHOLE_ELEMENTS = 200, /* larger arrays are elided */
    WHOLE_STRING = 400, /* bytes */
    EDGE_ITEMS = 3,
    WRAP_COLUMN = 80,
};

void show_name(text *out, const char *name) { escape_text(out, str_of(name), ESCAPE_NAME); }
void show_lines(text *out, const char *lines) { escape_text(out, str_of(lines), ESCAPE_LINES); }

void show_type(text *out, const tufa_tensor *array) {
    text_printf(out, "%s[%s", array->dtype ? tufa_dtype_name(array->dtype) : "",
                array->rank < 0 ? "*" : "");
    for (int i = 0; i < array->rank; i++) {
        text_add(out, i ? "," : "");
        if (array->shape[i] < 0) text_add(out, "?");
        else text_printf(out, "%" PRId64, array->shape[i]);
    }
    text_add(out, "]");
}

static void show_element(text *out, const tensor *t, int64_t index) {
    if (t->dtype != TUFA_STRING) {
        tensor_format_element(t, index, out);
        return;
    }
    str string = ((const str *)t->data)[index];
    text_add(out, "\"");
    escape_text(out, str_slice(string, 0, (size_t)int_min((int64_t)string.size, WHOLE_STRING)),
                ESCAPE_QUOTED);
    text_add(out, "\"");
    if (string.size > WHOLE_STRING) text_printf(out, "... (%zu bytes)", string.size);
}

static void separate(text *out, int axis, bool in_row) {
    const char *line = memrchr(text_cstr(out), '\n', out->size);
    if (in_row && line && text_cstr(out) + out->size - line < WRAP_COLUMN) text_add(out, ", ");
    else text_printf(out, ",\n%*s", axis + 3, "");
}

/* The sub-array whose indices before `axis` have the flat position `prefix`. */
static void show_slice(text *out, const tensor *t, int axis, int64_t prefix) {
    int axes_left = t->shape.rank - axis;
    if (!axes_left) {
        show_element(out, t, prefix);
        return;
    }
    int64_t size = t->shape.dims[axis], edge = axes_left <= 2 ? EDGE_ITEMS : 1;
    text_add(out, "[");
    for (int64_t i = 0; i < size; i++) {
        if (i) separate(out, axis, axes_left == 1);
        if (t->count > WHOLE_ELEMENTS && i == edge && size > 2 * edge + 1) {
            text_add(out, "...");
            i = size - edge - 1;
        } else show_slice(out, t, axis + 1, prefix * size + i);
    }
    text_add(out, "]");
}

static void show_extreme(text *out, const char *label, const tensor *t, int64_t index) {
    int64_t strides[LIMIT_RANK];
    shape_strides(&t->shape, strides);
    text_add(out, label);
    show_element(out, t, index);
    for (int i = 0; i < t->shape.rank; i++)
        text_printf(out, "%s%" PRId64, i ? "," : " at [", index / strides[i] % t->shape.dims[i]);
    text_add(out, "]");
}

static void show_extremes(text *out, const tensor *t) {
    int64_t lowest = -1, highest = -1, nans = 0;
    for (int64_t i = 0; i < t->count; i++) {
        double value = tensor_real(t, i);
        if (isnan(value)) nans++;
        else if (lowest < 0) lowest = highest = i;
        else if (value < tensor_real(t, lowest)) lowest = i;
        else if (value > tensor_real(t, highest)) highest = i;
    }
    if (lowest >= 0) {
        show_extreme(out, "  min ", t, lowest);
        show_extreme(out, ", max ", t, highest);
        text_add(out, "\n");
    }
    if (nans) text_printf(out, "  %" PRId64 " of %" PRId64 " are NaN\n", nans, t->count);
}

tufa_status *show_array(text *out, const tufa_tensor *array) {
    tensor t;
    TRY(view_as_tensor(array, &t));
    show_name(out, array->name);
    text_add(out, ": ");
    show_type(out, array);
    text_add(out, "\n  ");
    if (t.count) show_slice(out, &t, 0, 0);
    else text_add(out, "[]");
    text_add(out, "\n");
    if (t.count > WHOLE_ELEMENTS && dtype_in(t.dtype, DTYPES_REAL)) show_extremes(out, &t);
    return NULL;
}

void show_count(text *out, int64_t count) {
    if (count >= 1000) show_count(out, count / 1000);
    text_printf(out, count >= 1000 ? ",%03d" : "%d", (int)(count % 1000));
}
