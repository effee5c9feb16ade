/* What a query gave, as JSON. */
#include "base/decimal.h"
#include "base/limits.h"
#include "data/view.h"
#include "serve/rest/bodies.h"
#include "serve/rest/json_values.h"
#include "tensor/element.h"

/* An output that is being written, in order. */
typedef struct {
    tensor value;
    int64_t next;
    bool is_binary;
} cursor;

static void put_element(text *out, cursor *c) {
    const tensor *t = &c->value;
    const int64_t at = c->next++;
    char digits[DECIMAL_ROOM];
    if (dtype_in(t->dtype, DTYPES_FLOAT)) {
        json_put_real(out, tensor_real(t, at), t->dtype != TUFA_F64);
    } else if (c->is_binary) {
        text_add(out, "{\"b64\": ");
        json_put_base64(out, ((const str *)t->data)[at]);
        text_add(out, "}");
    } else if (t->dtype == TUFA_STRING) {
        json_string(out, ((const str *)t->data)[at]);
    } else if (t->dtype == TUFA_BOOL) {
        text_add(out, tensor_int(t, at) ? "true" : "false");
    } else if (t->dtype == TUFA_U64) {
        text_printf(out, "%" PRIu64, (uint64_t)tensor_int(t, at));
    } else {
        text_append(out, digits, (size_t)(decimal_write_int(tensor_int(t, at), digits) - digits));
    }
}

static void put_level(text *out, cursor *c, int level) {
    if (level == c->value.shape.rank) {
        put_element(out, c);
        return;
    }
    text_add(out, "[");
    for (int64_t i = 0; i < c->value.shape.dims[level]; i++)
        json_put_comma(out, i), put_level(out, c, level + 1);
    text_add(out, "]");
}

/* Every output, whole or one row of each: bare if it is the only one. */
static void put_outputs(text *out, const task *t, int64_t row, bool is_row) {
    const size_t count = t->signature->outputs.count;
    if (count > 1) text_add(out, "{");
    for (size_t i = 0; i < count; i++) {
        const tufa_tensor *output = &t->outputs[i];
        cursor c = {view_borrow(output), 0,
                    output->dtype == TUFA_STRING &&
                        str_ends_with(str_of(output->name), str_of("_bytes"))};
        if (is_row) c.next = row * (c.value.count / output->shape[0]);
        json_put_comma(out, i);
        if (count > 1) json_put_key(out, output->name);
        put_level(out, &c, is_row);
    }
    if (count > 1) text_add(out, "}");
}

static tufa_status *check_output(const task *t, const tufa_tensor *output, bool is_in_rows) {
    REQUIRE(dtype_in(output->dtype, DTYPES_JSON), "Failed to write JSON value for tensor type: %s",
            dtype_name(output->dtype));
    /* An empty tensor takes no memory, however many empty lists it would be written as. */
    int64_t lists = 1;
    for (int i = 0; i < output->rank && output->shape[i]; i++) lists *= output->shape[i];
    REQUIRE(lists <= LIMIT_REQUEST_TENSOR_BYTES, "Tensor name: %s is too large for JSON",
            output->name);
    if (!is_in_rows) return NULL;
    REQUIRE(output->rank, "Tensor name: %s has no shape information ", output->name);
    REQUIRE(output->shape[0] == t->outputs->shape[0],
            "Tensor name: %s has inconsistent batch size: %" PRId64 " expecting: %" PRId64,
            output->name, output->shape[0], t->outputs->shape[0]);
    return NULL;
}

static tufa_status *put_prediction(text *out, const task *t, bool is_in_rows) {
    REQUIRE(t->signature->outputs.count, "Cannot convert empty tensor map to JSON");
    for (size_t i = 0; i < t->signature->outputs.count; i++)
        TRY(check_output(t, &t->outputs[i], is_in_rows));
    text_add(out, is_in_rows ? "{\"predictions\": [" : "{\"outputs\": ");
    for (int64_t row = 0; row < (is_in_rows ? t->outputs->shape[0] : 1); row++)
        json_put_comma(out, row), put_outputs(out, t, row, is_in_rows);
    text_add(out, is_in_rows ? "]}\n" : "}\n");
    return NULL;
}

static void put_classes(text *out, const task *t, int64_t row) {
    const int64_t classes = (t->classes ?: t->scores)->shape[1];
    text_add(out, "[");
    for (int64_t i = 0, at = row * classes; i < classes; i++, at++) {
        text_add(out, i ? ", [" : "[");
        json_string(out, t->classes ? ((const str *)t->classes->data)[at] : str_of(""));
        text_add(out, ", ");
        json_put_real(out, t->scores ? ((const float *)t->scores->data)[at] : 0, true);
        text_add(out, "]");
    }
    text_add(out, "]");
}

tufa_status *body_write_answer(const query *q, text *out) {
    const task *t = q->tasks.items;
    if (q->api == API_PREDICT) return put_prediction(out, t, q->is_in_rows);
    text_add(out, "{\"results\": [");
    for (int64_t row = 0; row < t->inputs->shape[0]; row++) {
        json_put_comma(out, row);
        if (q->api == API_CLASSIFY) put_classes(out, t, row);
        else json_put_real(out, ((const float *)t->scores->data)[row], true);
    }
    text_add(out, "]}\n");
    return NULL;
}
