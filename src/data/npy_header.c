#include "data/npy_header.h"

#include "base/text.h"

enum { MAGIC_SIZE = sizeof NPY_MAGIC - 1, BODY_ALIGNMENT = 64 };

/* numpy names a dtype by one of these letters and a size. */
static const struct {
    char letter;
    dtype_set dtypes;
} kinds[] = {
    {'f', DTYPES_FLOAT & ~DTYPE(BF16)},
    {'i', DTYPES_SIGNED},
    {'u', DTYPES_UNSIGNED},
    {'c', DTYPES_COMPLEX},
    {'b', DTYPE(BOOL)},
    {'S', DTYPE(STRING)},
};

static tufa_dtype dtype_of(char letter, size_t size) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (int dtype = 0; dtype < DTYPE_COUNT && kinds[i].letter == letter; dtype++)
            if (dtype_in(dtype, kinds[i].dtypes) && dtype_size(dtype) == size) return dtype;
    return TUFA_NO_DTYPE;
}

static str take_while(str *rest, const char *characters) {
    size_t size = 0;
    while (size < rest->size && rest->data[size] && strchr(characters, rest->data[size])) size++;
    str taken = str_slice(*rest, 0, size);
    *rest = str_slice(*rest, size, rest->size);
    return taken;
}

/* Steps over `token` and the spaces around it, if it comes next. */
static bool take(str *rest, const char *token) {
    take_while(rest, " ");
    if (!str_starts_with(*rest, str_of(token))) return false;
    *rest = str_slice(*rest, strlen(token), rest->size);
    take_while(rest, " ");
    return true;
}

static bool take_quoted(str *rest, str *out) {
    if (take(rest, "'")) return str_next(rest, '\'', out);
    return take(rest, "\"") && str_next(rest, '"', out);
}

static tufa_status *parse_dtype(str *rest, npy_header *header) {
    str name;
    REQUIRE(take_quoted(rest, &name), "it holds records; save each field as an array of its own");
    str tail = name;
    header->is_big_endian = str_is(take_while(&tail, "<>|="), ">");
    char letter = tail.size ? tail.data[0] : 0;
    REQUIRE(letter != 'O', "it holds Python objects, which tufa does not unpickle; save "
                           "array.astype(\"S\") for strings, or astype(\"float32\") for numbers");
    uint64_t size;
    if (letter && str_to_uint(str_slice(tail, 1, tail.size), &size) && size <= INT32_MAX) {
        header->is_unicode = letter == 'U';
        header->item_size = header->is_unicode ? size * sizeof(uint32_t) : size;
        header->dtype = letter == 'S' || letter == 'U' ? TUFA_STRING : dtype_of(letter, size);
    }
    REQUIRE(header->dtype, "TensorFlow has no dtype like \"%.*s\"; save array.astype(\"float32\")",
            STR_ARGS(name));
    return NULL;
}

static tufa_status *parse_shape(str *rest, tensor_shape *shape) {
    REQUIRE(take(rest, "("), "the header's shape is not a tuple");
    *shape = SHAPE_SCALAR;
    while (!take(rest, ")")) {
        int64_t dim;
        REQUIRE(str_to_int(take_while(rest, "0123456789"), &dim), "the header's shape is damaged");
        TRY(shape_append(shape, dim));
        take(rest, "L"); /* Python 2 */
        take(rest, ",");
    }
    return shape_check(shape);
}

static tufa_status *parse_field(str *rest, npy_header *header) {
    str key;
    REQUIRE(take_quoted(rest, &key) && take(rest, ":"), "the header is damaged");
    if (str_is(key, "descr")) return parse_dtype(rest, header);
    if (str_is(key, "shape")) return parse_shape(rest, &header->shape);
    REQUIRE(str_is(key, "fortran_order"), "the header has an unknown key \"%.*s\"", STR_ARGS(key));
    header->is_fortran = take(rest, "True");
    REQUIRE(header->is_fortran || take(rest, "False"), "the header's fortran_order is damaged");
    return NULL;
}

static tufa_status *parse_dict(str rest, npy_header *header) {
    *header = (npy_header){.shape = SHAPE_UNKNOWN};
    REQUIRE(take(&rest, "{"), "the header is damaged");
    while (!take(&rest, "}")) {
        TRY(parse_field(&rest, header));
        take(&rest, ",");
    }
    REQUIRE(header->dtype && header->shape.rank != RANK_UNKNOWN,
            "the header lacks a dtype or a shape");
    return NULL;
}

tufa_status *npy_header_parse(str bytes, npy_header *out, str *body) {
    REQUIRE(str_starts_with(bytes, str_of(NPY_MAGIC)), "not in numpy's .npy format");
    const uint8_t *version = (const uint8_t *)bytes.data + MAGIC_SIZE;
    if (bytes.size < MAGIC_SIZE + 6) return status_corrupt("cut short in the header");
    REQUIRE(version[0] >= 1 && version[0] <= 3, "unknown .npy version %d", version[0]);
    size_t length_size = version[0] == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size, length = 0;
    for (size_t i = 0; i < length_size; i++) length |= (size_t)version[2 + i] << 8 * i;
    if (length > bytes.size - start) return status_corrupt("cut short in the header");
    *body = str_slice(bytes, start + length, bytes.size);
    return parse_dict(str_slice(bytes, start, start + length), out);
}

static void format_dict(const npy_header *header, char letter, text *out) {
    char order = letter == 'S' || header->item_size == 1 ? '|' : '<';
    text_printf(out, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", order, letter,
                header->item_size);
    for (int i = 0; i < header->shape.rank; i++)
        text_printf(out, "%s%" PRId64, i ? ", " : "", header->shape.dims[i]);
    text_add(out, header->shape.rank == 1 ? ",), }" : "), }");
}

tufa_status *npy_header_format(const npy_header *header, mem_arena *arena, str *out) {
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !dtype_in(header->dtype, kinds[kind].dtypes)) kind++;
    REQUIRE(kind < COUNT_OF(kinds), "numpy has no dtype like %s", dtype_name(header->dtype));
    text dict = {0};
    format_dict(header, kinds[kind].letter, &dict);
    const size_t start = MAGIC_SIZE + 4;
    size_t size = (size_t)int_round_up((int64_t)(start + dict.size + 1), BODY_ALIGNMENT);
    int length = (int)(size - start);
    char *bytes = dict.failed ? NULL
                              : arena_printf(arena, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xFF,
                                             length >> 8, length - 1, text_cstr(&dict));
    text_free(&dict);
    TRY_ALLOC(bytes);
    *out = (str){bytes, size};
    return NULL;
}
