/* A predict request, in rows or in columns. Numbers go straight into their tensors. */
#include <math.h>

#include "base/decimal.h"
#include "serve/rest/bodies.h"
#include "tensor/element.h"

tufa_status *body_signature_name(json_span value, mem_arena *arena, str *out) {
    *out = (str){0};
    if (!value.start) return NULL;
    if (*value.start != '"')
        return json_refuse(value.start,
                           "not formatted correctly. 'signature_name' key must be a string value.");
    return json_text(&value.start, arena, out);
}

/* ---- Elements ---- */

bool body_is_integer(str number) {
    for (size_t i = number.data[0] == '-'; i < number.size; i++)
        if ((unsigned)(number.data[i] - '0') > 9) return false;
    return true;
}

tufa_status *body_read_real(str number, bool as_float, double *out) {
    if (decimal_read(number, as_float, out)) return NULL;
    const bool is_negative = number.data[0] == '-';
    if (number.data[is_negative] == 'N') *out = NAN;
    else if (number.data[is_negative] == 'I') *out = is_negative ? -INFINITY : INFINITY;
    else
        REQUIRE(str_to_double(number, out) && isfinite(*out),
                "JSON Parse error: Number too big to be stored in double.");
    return NULL;
}

/* As in TensorFlow Serving, narrow integers are checked only as int32, and wrap. */
static bool read_integer(str word, tufa_dtype dtype, int64_t *out) {
    if (dtype == TUFA_BOOL) return (*out = word.data[0] == 't') || word.data[0] == 'f';
    if (!body_is_integer(word)) return false;
    if (dtype == TUFA_U64) return str_to_uint(word, (uint64_t *)out);
    return str_to_int(word, out) &&
           (dtype == TUFA_I64 ||
            *out == (dtype == TUFA_U32 ? (int64_t)(uint32_t)*out : (int32_t)*out));
}

/* A tensor that is being filled. Each dimension is unknown until a list at its level has ended. */
typedef struct {
    tensor value; /* its count is of the elements so far */
    int64_t room;
    const char *end; /* of the JSON that it is read from */
    int64_t rows; /* that have named this input */
} filling;

static tufa_status *read_element(const char **at, mem_arena *arena, tensor *t) {
    const char *start = *at, first = *start;
    const bool is_word = first != '"' && first != '{';
    if (dtype_in(t->dtype, DTYPES_FLOAT) && is_word && first < 'a') {
        double real;
        TRY(body_read_real(json_word(at), t->dtype == TUFA_F32, &real));
        if (t->dtype == TUFA_F32) ((float *)t->data)[t->count++] = (float)real;
        else tensor_set_real(t, t->count++, real);
        return NULL;
    }
    if (t->dtype == TUFA_STRING && !is_word)
        return json_bytes(at, arena, (str *)t->data + t->count++);
    int64_t integer;
    if (!is_word || !dtype_in(t->dtype, DTYPES_INTEGER | DTYPE(BOOL)) ||
        !read_integer(json_word(at), t->dtype, &integer))
        return json_refuse(start, "Type: %s is not of expected type: %s", json_type_name(start),
                           dtype_name(t->dtype));
    tensor_set_int(t, t->count++, integer);
    return NULL;
}

/* The bulk of most requests. False leaves the element to read_element. */
static bool take_usual_float(const char **at, filling *f) {
    double real;
    const bool has_room = f->value.dtype == TUFA_F32 && f->value.count < f->room;
    const char *end = has_room ? decimal_take(*at, f->end, true, &real) : NULL;
    if (end) ((float *)f->value.data)[f->value.count++] = (float)real, *at = end;
    return end;
}

/* ---- Tensors ---- */

static tufa_status *read_level(const char **at, int level, mem_arena *arena, filling *f) {
    tensor_shape *shape = &f->value.shape;
    if (json_token(at) != '[') {
        if (level < shape->rank)
            return json_refuse(
                *at, "found at incorrect level: %d in the JSON DOM. Expected at level: %d",
                level + 1, shape->rank);
        REQUIRE(f->value.count < f->room,
                "Encountered more values than the first list or instance has");
        if (!dtype_in(f->value.dtype, DTYPES_JSON))
            return status_unimplemented("Conversion of a JSON Value to type: %s",
                                        dtype_name(f->value.dtype));
        return read_element(at, arena, &f->value);
    }
    REQUIRE(level < shape->rank, "Encountered list at unexpected level: %d expected < %d", level,
            shape->rank);
    int64_t size = 0;
    for (json_open(at); json_has_next(at); size++)
        if (level + 1 < shape->rank || !take_usual_float(at, f))
            TRY(read_level(at, level + 1, arena, f));
    REQUIRE(dim_compatible(shape->dims[level], size),
            "Encountered list at unexpected size: %" PRId64 " at level: %d expected size: %" PRId64,
            size, level, shape->dims[level]);
    shape->dims[level] = size;
    return NULL;
}

/* The rank is that of the first element, beneath `outer` more dimensions. */
static tufa_status *begin_tensor(query *q, const port *input, json_span from, int outer,
                                 filling *f) {
    const char *first = from.start;
    int rank = outer;
    for (; json_token(&first) == '['; first++) rank++;
    /* One more, so that an object where a value should be gets the error that names it. */
    *f = (filling){{.dtype = input->own.dtype}, from.leaves + 1, from.end, 0};
    TRY(code_change(shape_of_rank(rank, &f->value.shape), TUFA_INVALID_ARGUMENT));
    if ((q->allowance -= f->room * (int64_t)dtype_size(input->own.dtype)) < 0)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "input \"%s\" is too large", input->key);
    TRY_ALLOC(f->value.data =
                  arena_alloc(&q->arena, (size_t)f->room, dtype_size(input->own.dtype)));
    return NULL;
}

/* ---- Columns ---- */

static tufa_status *read_column(query *q, task *t, size_t index, json_span value) {
    const port *input = &t->signature->inputs.items[index];
    filling f;
    TRY(begin_tensor(q, input, value, 0, &f));
    TRY(read_level(&value.start, 0, &q->arena, &f));
    return query_set_input(q, t, index, &f.value);
}

static bool has_names(const char *at) { return json_token(&at) == '{' && !json_is_base64(at); }

static tufa_status *read_columns(query *q, task *t, json_span all) {
    const ports *inputs = &t->signature->inputs;
    if (!has_names(all.start)) {
        REQUIRE(inputs->count == 1, "inputs is a plain value/list, but expecting an object as "
                                    "multiple input tensors required as per tensorinfo_map");
        return read_column(q, t, 0, all);
    }
    const char *at = all.start;
    for (json_open(&at); json_has_next(&at);) {
        str key;
        TRY(json_text(&at, &q->arena, &key));
        const json_span value = json_skip(&at);
        const ptrdiff_t index = ports_find(inputs, key);
        if (index >= 0 && !t->inputs[index].dtype) TRY(read_column(q, t, (size_t)index, value));
    }
    for (size_t i = 0; i < inputs->count; i++)
        REQUIRE(t->inputs[i].dtype || inputs->items[i].own.has_default,
                "Missing named input: %s in 'inputs' object.", inputs->items[i].key);
    return NULL;
}

/* ---- Rows ---- */

typedef struct {
    query *query;
    const ports *inputs;
    json_span all;
    filling *tensors;
    int64_t row;
} row_reader;

static tufa_status *read_cell(row_reader *r, const char **at, size_t index, bool is_alone) {
    filling *f = &r->tensors[index];
    if (!r->row && !f->rows) {
        const char *end = *at;
        const int64_t leaves = is_alone
                                   ? r->all.leaves
                                   : int_min(json_skip(&end).leaves * r->all.items, r->all.leaves);
        TRY(begin_tensor(r->query, &r->inputs->items[index],
                         (json_span){*at, r->all.end, 0, leaves}, 1, f));
    }
    REQUIRE(f->rows++ == r->row, "input \"%s\" must be given once in every instance",
            r->inputs->items[index].key);
    return code_change(read_level(at, 1, &r->query->arena, f), TUFA_INVALID_ARGUMENT);
}

static tufa_status *refuse_keys(const row_reader *r, const char *row) {
    text keys = {0};
    ports_list(r->inputs, &keys);
    tufa_status *error = json_refuse(row, "keys must be equal to: %s", text_cstr(&keys));
    text_free(&keys);
    return error;
}

static tufa_status *read_named_row(row_reader *r, const char **at) {
    const char *start = *at;
    for (json_open(at); json_has_next(at);) {
        str key;
        TRY(json_text(at, &r->query->arena, &key));
        const ptrdiff_t index = ports_find(r->inputs, key);
        REQUIRE(index >= 0, "JSON object: does not have named input: %.*s", STR_ARGS(key));
        TRY(read_cell(r, at, (size_t)index, r->inputs->count == 1), "key: %.*s", STR_ARGS(key));
    }
    for (size_t i = 0; i < r->inputs->count; i++)
        if (r->tensors[i].rows <= r->row &&
            (r->tensors[i].rows || !r->inputs->items[i].own.has_default))
            return refuse_keys(r, start);
    return NULL;
}

static tufa_status *read_rows(query *q, task *t, json_span all) {
    if (*all.start != '[')
        return json_refuse(all.start, "Expecting 'instances' to be an list/array");
    if (!all.items) return json_refuse(all.start, "No values in 'instances' array");
    row_reader r = {q, &t->signature->inputs, all, NULL, 0};
    const char *at = all.start + 1;
    const bool are_named = has_names(at);
    REQUIRE(are_named || r.inputs->count == 1,
            "instances is a plain list, but expecting list of objects as multiple input tensors "
            "required as per tensorinfo_map");
    TRY_NEW(r.tensors, &q->arena, r.inputs->count);
    for (; json_has_next(&at); r.row++) {
        REQUIRE(has_names(at) == are_named, "Expecting %s at item %" PRId64 " of input list",
                are_named ? "object but got list" : "value/list but got object", r.row);
        TRY(are_named ? read_named_row(&r, &at) : read_cell(&r, &at, 0, true),
            "Failed to process element: %" PRId64 " of 'instances' list. Error", r.row);
    }
    for (size_t i = 0; i < r.inputs->count; i++) {
        r.tensors[i].value.shape.dims[0] = r.row;
        if (r.tensors[i].rows) TRY(query_set_input(q, t, i, &r.tensors[i].value));
    }
    return NULL;
}

tufa_status *body_read_tensors(query *q, str body) {
    enum { SIGNATURE, ROWS, COLUMNS, KEYS };
    static const char *const keys[KEYS] = {"signature_name", "instances", "inputs"};
    json_span values[KEYS];
    str name;
    task *t;
    TRY(strict_json_check(body, keys, KEYS, &q->arena, values));
    TRY(body_signature_name(values[SIGNATURE], &q->arena, &name));
    REQUIRE(signature_named(q->servable, name),
            "Serving signature name: \"%.*s\" not found in signature def",
            STR_ARGS(signature_name_or_default(name)));
    TRY(query_add_task(q, API_PREDICT, name, &t));
    REQUIRE(values[ROWS].start || values[COLUMNS].start, "Missing 'inputs' or 'instances' key");
    REQUIRE(!values[ROWS].start || !values[COLUMNS].start,
            "Not formatted correctly expecting only one of 'inputs' or 'instances' keys to exist");
    /* Beyond TensorFlow Serving, {"inputs": {}} runs a signature that takes nothing. */
    REQUIRE(t->signature->inputs.count || (values[COLUMNS].start && *values[COLUMNS].start == '{'),
            "Failed to get input map for signature: %s", t->signature->facts.name);
    q->is_in_rows = values[ROWS].start;
    return q->is_in_rows ? read_rows(q, t, values[ROWS]) : read_columns(q, t, values[COLUMNS]);
}
