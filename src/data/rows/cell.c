#include "data/rows/cell.h"

#include "data/example.h"
#include "data/json.h"
#include "tensor/convert.h"
#include "tensor/element.h"

tufa_status *cell_of_json(str written, mem_arena *arena, cell *out) {
    *out = (cell){str_is(written, "null") ? CELL_ABSENT : CELL_JSON, written};
    if (written.data[0] != '"') return NULL;
    out->kind = CELL_TEXT;
    return json_unquote(written, arena, &out->text);
}

bool cell_is_missing(const cell *c, tufa_dtype dtype) {
    if (c->kind == CELL_FEATURE) return !example_dtype(c->text);
    return c->kind == CELL_ABSENT || (dtype != TUFA_STRING && number_is_missing(c->text));
}

static tufa_status *read_scalar(const cell_reader *r, const cell *c) {
    if (cell_read_plain(r, c)) return NULL;
    const field *f = r->field;
    bool is_missing = cell_is_missing(c, f->dtype) || !c->text.size;
    str written = is_missing ? str_of(f->fill ?: "") : c->text;
    if (f->dtype == TUFA_STRING) return field_add_string(r->out, written);
    str shown = c->kind == CELL_TEXT || c->kind == CELL_JSON ? number_trim(c->text) : str_of("");
    REQUIRE(!is_missing || f->fill,
            "the value is missing%s%.*s%s; give one with --fill VALUE or --fill %s=VALUE, or use "
            "--on-error skip",
            shown.size ? " (\"" : "", STR_ARGS(shown), shown.size ? "\")" : "", f->name);
    decimal_mark mark = is_missing || c->kind == CELL_JSON ? MARK_POINT : r->mark;
    void *room;
    TRY_ALLOC(room = field_extend(r->out, dtype_size(f->dtype)));
    return number_read(written, mark, f->dtype, room);
}

/* The first item along each axis sets its length, which is unknown until then. */
static tufa_status *read_nested(const cell_reader *r, str *rest, int axis, tensor_shape *shape) {
    const char *uneven = "its lists differ in length or depth";
    if (json_peek(rest) != '[') {
        REQUIRE(axis == shape->rank, "%s", uneven);
        REQUIRE(json_peek(rest) != '{', "it holds an object, where a value or a list is needed");
        cell item;
        TRY(json_take_value(rest, &item.text));
        TRY(cell_of_json(item.text, r->arena, &item));
        return read_scalar(r, &item);
    }
    if (axis == shape->rank) {
        REQUIRE(!axis || shape->dims[axis - 1] == DIM_UNKNOWN, "%s", uneven);
        TRY(shape_append(shape, DIM_UNKNOWN));
    }
    json_items items = json_enter(rest);
    int64_t count = 0;
    for (bool more;; count++) {
        TRY(json_more(rest, &items, &more));
        if (!more) break;
        int rank = shape->rank;
        TRY(read_nested(r, rest, axis + 1, shape));
        REQUIRE(!count || rank == shape->rank, "%s", uneven);
    }
    REQUIRE(dim_compatible(shape->dims[axis], count), "%s", uneven);
    shape->dims[axis] = count;
    return NULL;
}

static tufa_status *feature_values(const cell *c, mem_arena *arena, tensor *out) {
    tufa_dtype dtype = example_dtype(c->text);
    int64_t count;
    TRY(example_values(c->text, dtype, NULL, 0, &count));
    *out = tensor_borrow(dtype, count == 1 ? SHAPE_SCALAR : SHAPE(count), NULL);
    TRY_ALLOC(out->data = arena_alloc(arena, (size_t)count, dtype_size(dtype)));
    return example_values(c->text, dtype, out->data, count, &count);
}

static tufa_status *read_feature(const cell_reader *r, const cell *c, tensor_shape *shape) {
    tensor values, converted = {0};
    TRY(feature_values(c, r->arena, &values));
    if (values.dtype != r->field->dtype) {
        TRY(tensor_convert(NULL, &values, r->field->dtype, &converted));
        values = converted;
    }
    *shape = values.shape;
    void *room = field_extend(r->out, tensor_bytes(&values));
    if (room) mem_copy(room, values.data, tensor_bytes(&values));
    tensor_release(&converted);
    return room ? NULL : status_no_memory();
}

/* A bracket begins ordinary text too, so text is a list of strings only where one would not do. */
static bool is_list(const field *f, const cell *c) {
    str rest = c->text;
    char first = json_peek(&rest);
    if (c->kind == CELL_JSON) return first == '[' || first == '{';
    if (f->dtype != TUFA_STRING) return first == '[';
    return first == '[' && shape_count(&f->shape) > 1 && f->columns.count <= 1;
}

tufa_status *cell_read(const cell_reader *r, const cell *c, tensor_shape *shape) {
    shape->rank = 0;
    if (cell_is_missing(c, r->field->dtype)) return read_scalar(r, c);
    if (c->kind == CELL_FEATURE) return read_feature(r, c, shape);
    if (!is_list(r->field, c)) return read_scalar(r, c);
    str rest = c->text;
    TRY(read_nested(r, &rest, 0, shape));
    REQUIRE(!json_peek(&rest), "text follows its list");
    return NULL;
}

static tufa_status *put_feature(const cell *c, bool as_json, mem_arena *arena, text *out) {
    tensor values;
    TRY(feature_values(c, arena, &values));
    bool is_several = values.shape.rank;
    text_add(out, is_several ? "[" : "");
    for (int64_t i = 0; i < values.count; i++) {
        text_add(out, i ? "," : "");
        const str *string = values.dtype == TUFA_STRING ? tensor_at(&values, i) : NULL;
        if (!string) tensor_format_element(&values, i, out);
        else if (as_json || is_several) json_string(out, *string);
        else text_append(out, string->data, string->size);
    }
    text_add(out, is_several ? "]" : "");
    return NULL;
}

/* On one line, and with nothing in its strings that could steer a terminal. */
static tufa_status *put_json(str rest, mem_arena *arena, text *out) {
    for (char next; (next = json_peek(&rest));) {
        str piece = str_slice(rest, 0, 1);
        if (strchr("[]{}:,", next)) rest = str_slice(rest, 1, rest.size);
        else TRY(json_take_value(&rest, &piece));
        if (next != '"') text_append(out, piece.data, piece.size);
        else {
            TRY(json_unquote(piece, arena, &piece));
            json_string(out, piece);
        }
    }
    return NULL;
}

tufa_status *cell_as_string(const cell *c, bool as_json, mem_arena *arena, str *out) {
    bool is_absent = cell_is_missing(c, TUFA_STRING);
    *out = is_absent ? str_of(as_json ? "null" : "") : c->text;
    if (is_absent || (!as_json && c->kind != CELL_FEATURE)) return NULL;
    text written = {0};
    tufa_status *error = NULL;
    if (c->kind == CELL_TEXT) json_string(&written, c->text);
    else if (c->kind == CELL_JSON) error = put_json(c->text, arena, &written);
    else error = put_feature(c, as_json, arena, &written);
    *out =
        (str){written.failed ? NULL : arena_copy(arena, written.data, written.size), written.size};
    text_free(&written);
    TRY(error);
    TRY_ALLOC(out->data);
    return NULL;
}
