#include "ir/scan.h"

#include "base/list.h"
#include "tensor/element.h"

enum { MOST_MADE_UP = 1 << 22 }; /* elements in all; the text bounds every other allocation */

static char char_at(const ir_scanner *s, size_t pos) {
    return pos < s->source.size ? s->source.data[pos] : '\0';
}

static bool is_among(char c, const char *set) { return c && strchr(set, c); }

char scan_peek(ir_scanner *s) {
    while (is_among(char_at(s, s->pos), " \t\r")) s->pos++;
    if (char_at(s, s->pos) == '#')
        while (char_at(s, s->pos) && char_at(s, s->pos) != '\n') s->pos++;
    return char_at(s, s->pos);
}

bool scan_accept(ir_scanner *s, const char *token) {
    scan_peek(s);
    if (!str_starts_with(str_slice(s->source, s->pos, s->source.size), str_of(token))) return false;
    s->pos += strlen(token);
    return true;
}

tufa_status *scan_expect(ir_scanner *s, const char *token) {
    REQUIRE(scan_accept(s, token), "expected %s", *token == '\n' ? "the end of the line" : token);
    return NULL;
}

str scan_word(ir_scanner *s) {
    scan_peek(s);
    size_t start = s->pos;
    while (char_at(s, s->pos) && !is_among(char_at(s, s->pos), " \t\r\n#%\"()[]{},:=?*")) s->pos++;
    return str_slice(s->source, start, s->pos);
}

static tufa_status *scan_int(ir_scanner *s, int64_t *out) {
    str word = scan_word(s);
    REQUIRE(str_to_int(word, out), "expected an integer, not \"%.*s\"", STR_ARGS(word));
    return NULL;
}

static tufa_status *scan_dtype(ir_scanner *s, tufa_dtype *out) {
    str word = scan_word(s);
    *out = dtype_from_name(word);
    REQUIRE(*out || str_is(word, dtype_short_name(*out)), "\"%.*s\" is not a dtype",
            STR_ARGS(word));
    return NULL;
}

/* After a "[" or an item: true if another item follows, and false at the "]" or on an error. */
static bool more_items(ir_scanner *s, bool first, tufa_status **error) {
    if (scan_accept(s, "]")) return false;
    return first || !(*error = scan_expect(s, ","));
}

static tufa_status *scan_dim(ir_scanner *s, int64_t *out) {
    bool open = scan_accept(s, "?");
    *out = DIM_UNKNOWN;
    if (open && is_among(scan_peek(s), ",]")) return NULL;
    TRY(scan_int(s, out));
    REQUIRE(*out >= 0 && (!open || *out < INT32_MAX), "%" PRId64 " is out of range", *out);
    if (open) *out = dim_symbol((int)*out);
    return NULL;
}

static tufa_status *scan_shape(ir_scanner *s, tensor_shape *out) {
    tufa_status *error = NULL;
    *out = SHAPE_UNKNOWN;
    if (scan_accept(s, "[*]")) return NULL;
    TRY(scan_expect(s, "["));
    for (*out = SHAPE_SCALAR; more_items(s, out->rank == 0, &error);) {
        int64_t dim;
        TRY(scan_dim(s, &dim));
        TRY(shape_append(out, dim));
    }
    return error ? error : shape_check(out);
}

tufa_status *scan_type(ir_scanner *s, tufa_dtype *dtype, tensor_shape *shape) {
    TRY(scan_dtype(s, dtype));
    return scan_shape(s, shape);
}

static tufa_status *scan_escape(ir_scanner *s, char *out) {
    static const char digits[] = "0123456789abcdef";
    char c = char_at(s, s->pos), high = char_at(s, s->pos + 1), low = char_at(s, s->pos + 2);
    bool hex = c == 'x' && is_among(high, digits) && is_among(low, digits);
    REQUIRE(hex || is_among(c, "nt\\\""), "unknown escape");
    if (hex) *out = (char)((strchr(digits, high) - digits) * 16 + (strchr(digits, low) - digits));
    else *out = (char)(c == 'n' ? '\n' : c == 't' ? '\t' : c);
    s->pos += hex ? 3 : 1;
    return NULL;
}

static tufa_status *scan_string(ir_scanner *s, str *out) {
    LIST(char) bytes = {0};
    TRY(scan_expect(s, "\""));
    for (char c; (c = char_at(s, s->pos)) != '"';) {
        REQUIRE(c && c != '\n', "the string does not end");
        s->pos++;
        if (c == '\\') TRY(scan_escape(s, &c));
        TRY(LIST_PUSH(s->arena, &bytes, c));
    }
    s->pos++;
    TRY(LIST_PUSH(s->arena, &bytes, '\0'));
    *out = (str){bytes.items, bytes.count - 1};
    return NULL;
}

/* A literal's elements stay text until its dtype is known. */
typedef struct {
    LIST(str) elements;
    tensor_shape shape;
    tufa_dtype dtype; /* what the spelling suggests */
} literal;

static tufa_status *scan_element(ir_scanner *s, literal *l) {
    str word;
    int64_t integer;
    bool quoted = scan_peek(s) == '"';
    if (quoted) TRY(scan_string(s, &word));
    else REQUIRE((word = scan_word(s)).size, "expected a value");
    if (quoted) l->dtype = TUFA_STRING;
    else if (str_is(word, "true") || str_is(word, "false")) l->dtype = TUFA_BOOL;
    else if (!str_to_int(word, &integer)) l->dtype = TUFA_F32;
    return LIST_PUSH(s->arena, &l->elements, word);
}

static tufa_status *scan_nested(ir_scanner *s, literal *l, int axis) {
    bool is_list = scan_accept(s, "[");
    if (is_list && !l->elements.count && axis == l->shape.rank)
        TRY(shape_append(&l->shape, DIM_UNKNOWN));
    REQUIRE(is_list == (axis < l->shape.rank), "the lists are not evenly nested");
    if (!is_list) return scan_element(s, l);
    tufa_status *error = NULL;
    int64_t length = 0;
    for (; more_items(s, length == 0, &error); length++) TRY(scan_nested(s, l, axis + 1));
    TRY(error);
    REQUIRE(dim_compatible(l->shape.dims[axis], length), "the lists differ in length");
    l->shape.dims[axis] = length;
    return NULL;
}

static bool set_element(const tensor *t, int64_t index, str word) {
    double real;
    int64_t integer = str_is(word, "true");
    if (t->dtype == TUFA_STRING) {
        ((str *)t->data)[index] = word;
        return true;
    }
    if (t->dtype == TUFA_U64) return str_to_uint(word, tensor_at(t, index));
    if (t->dtype == TUFA_F32) return str_to_float(word, tensor_at(t, index));
    if (dtype_in(t->dtype, DTYPES_INEXACT)) {
        if (!str_to_double(word, &real)) return false;
        tensor_set_real(t, index, real);
        return true;
    }
    if (t->dtype == TUFA_BOOL ? !integer && !str_is(word, "false") : !str_to_int(word, &integer))
        return false;
    tensor_set_int(t, index, integer);
    return tensor_int(t, index) == integer;
}

static tufa_status *new_tensor(ir_scanner *s, tufa_dtype dtype, tensor_shape shape, tensor *out) {
    REQUIRE(dtype_in(dtype, DTYPES_PLAIN | DTYPE(STRING)), "a constant cannot be %s",
            dtype_name(dtype));
    *out = tensor_borrow(dtype, shape, NULL);
    TRY_ALLOC(out->data = arena_alloc(s->arena, (size_t)out->count + 1, dtype_size(dtype)));
    return NULL;
}

static tufa_status *scan_elided(ir_scanner *s, tensor *out) {
    tufa_dtype dtype;
    tensor_shape shape;
    TRY(scan_type(s, &dtype, &shape));
    REQUIRE(shape_is_static(&shape) && (s->made_up += shape_count(&shape)) <= MOST_MADE_UP,
            "a constant cannot have shape %s", SHAPE_TEXT(&shape));
    TRY(new_tensor(s, dtype, shape, out));
    for (int64_t i = 0; i < out->count && dtype_in(dtype, DTYPES_INEXACT); i++)
        tensor_set_real(out, i, (double)((i * 37 + 11) % 101) / 50 - 1);
    for (int64_t i = 0; i < out->count && dtype_in(dtype, DTYPE(I8) | DTYPE(U8)); i++)
        tensor_set_int(out, i, (i * 37 + 11) % 251);
    return NULL;
}

tufa_status *scan_tensor(ir_scanner *s, tensor *out) {
    *out = (tensor){0};
    if (scan_accept(s, "...:")) return scan_elided(s, out);
    literal l = {.dtype = TUFA_I32};
    TRY(scan_nested(s, &l, 0));
    if (scan_accept(s, ":")) TRY(scan_dtype(s, &l.dtype));
    TRY(new_tensor(s, l.dtype, l.shape, out));
    for (size_t i = 0; i < l.elements.count; i++)
        REQUIRE(set_element(out, (int64_t)i, l.elements.items[i]), "\"%.*s\" is not a valid %s",
                STR_ARGS(l.elements.items[i]), dtype_name(l.dtype));
    return NULL;
}

typedef union {
    int64_t integer;
    float real;
    tufa_dtype dtype;
    str string;
    tensor_shape shape;
    bool truth;
    tensor constant;
    attr_list list;
} any_field;

static tufa_status *scan_list(ir_scanner *s, attr_kind item, attr_list *out);

static tufa_status *scan_field(ir_scanner *s, attr_kind kind, any_field *out) {
    switch (kind) {
    case ATTR_INT: return scan_int(s, &out->integer);
    case ATTR_FLOAT: REQUIRE(str_to_float(scan_word(s), &out->real), "expected a number"); break;
    case ATTR_DTYPE: return scan_dtype(s, &out->dtype);
    case ATTR_STRING: return scan_string(s, &out->string);
    case ATTR_SHAPE: return scan_shape(s, &out->shape);
    case ATTR_TENSOR: return scan_tensor(s, &out->constant);
    case ATTR_ENUM: out->string = scan_word(s); break;
    case ATTR_BOOL:
        out->truth = scan_accept(s, "true");
        REQUIRE(out->truth || scan_accept(s, "false"), "expected true or false");
        break;
    default: return scan_list(s, attr_item_kind(kind), &out->list);
    }
    return NULL;
}

static tufa_status *scan_list(ir_scanner *s, attr_kind item, attr_list *out) {
    tufa_status *error = NULL;
    size_t capacity = 0, size = attr_size(item);
    TRY(scan_expect(s, "["));
    for (*out = (attr_list){0}; more_items(s, out->count == 0, &error); out->count++) {
        any_field field;
        TRY(scan_field(s, item, &field));
        if ((size_t)out->count == capacity) TRY(list_grow(s->arena, &out->items, &capacity, size));
        memcpy((char *)out->items + (size_t)out->count * size, &field, size);
    }
    return error;
}

tufa_status *scan_attr(ir_scanner *s, const attr_def *row, void *attrs) {
    any_field field;
    TRY(scan_field(s, row->kind, &field));
    return attr_set(row, attrs,
                    (attr_value){row->kind == ATTR_ENUM ? ATTR_STRING : row->kind, &field});
}
