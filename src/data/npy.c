#include "data/npy.h"

#include "data/npy_header.h"
#include "data/utf8.h"
#include "data/view.h"
#include "tensor/convert.h"
#include "tensor/element.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are taken as the host's bytes");

bool npy_recognise(str bytes) { return str_starts_with(bytes, str_of(NPY_MAGIC)); }

/* The unit of byte order and of alignment. */
static size_t word_size(const npy_header *header) {
    if (header->dtype == TUFA_STRING) return header->is_unicode ? sizeof(uint32_t) : 1;
    return header->item_size / (dtype_in(header->dtype, DTYPES_COMPLEX) ? 2 : 1);
}

/* In Fortran's order the first index runs fastest. */
static void copy_from_fortran(const npy_header *header, str from, char *to) {
    const tensor_shape *shape = &header->shape;
    int64_t strides[LIMIT_RANK], index[LIMIT_RANK] = {0}, offset = 0;
    shape_strides(shape, strides);
    for (size_t at = 0; at < from.size; at += header->item_size) {
        memcpy(to + (size_t)offset * header->item_size, from.data + at, header->item_size);
        for (int axis = 0; axis < shape->rank; axis++) {
            offset += strides[axis];
            if (++index[axis] < shape->dims[axis]) break;
            offset -= strides[axis] * shape->dims[axis];
            index[axis] = 0;
        }
    }
}

/* Makes *body aligned, row-major and little-endian, with each bool 0 or 1. */
static tufa_status *normalise(const npy_header *header, mem_arena *arena, str *body) {
    size_t word = word_size(header);
    bool is_bool = header->dtype == TUFA_BOOL, is_aligned = !((uintptr_t)body->data & (word - 1));
    if (is_aligned && !header->is_fortran && !header->is_big_endian && !is_bool) return NULL;
    char *copy;
    TRY_NEW(copy, arena, body->size);
    if (header->is_fortran) copy_from_fortran(header, *body, copy);
    else mem_copy(copy, body->data, body->size);
    if (header->is_big_endian) tensor_swap_bytes(copy, body->size, word);
    for (size_t i = 0; is_bool && i < body->size; i++) copy[i] = copy[i] != 0;
    body->data = copy;
    return NULL;
}

/* UTF-8 takes at most as many bytes as the code points do. */
static tufa_status *to_utf8(mem_arena *arena, str *string) {
    const uint32_t *codes = (const void *)string->data;
    char *bytes;
    TRY_NEW(bytes, arena, string->size);
    size_t size = 0;
    for (size_t i = 0; i < string->size / sizeof *codes; i++) {
        size_t added = utf8_put(codes[i], bytes + size);
        REQUIRE(added, "a string holds U+%04X, which is not a character", codes[i]);
        size += added;
    }
    *string = (str){bytes, size};
    return NULL;
}

static tufa_status *split_strings(const npy_header *header, str body, mem_arena *arena,
                                  const void **out) {
    size_t count = (size_t)shape_count(&header->shape);
    str *strings;
    TRY_NEW(strings, arena, count);
    for (size_t i = 0; i < count; i++) {
        str *string = &strings[i];
        *string = str_slice(body, i * header->item_size, (i + 1) * header->item_size);
        if (header->is_unicode) TRY(to_utf8(arena, string));
        while (string->size && !string->data[string->size - 1]) string->size--;
    }
    *out = strings;
    return NULL;
}

tufa_status *npy_decode(str bytes, mem_arena *arena, tufa_tensor *out) {
    npy_header header;
    str body;
    TRY(npy_header_parse(bytes, &header, &body));
    size_t count = (size_t)shape_count(&header.shape), size;
    /* numpy gives even empty strings a byte each, which ties their number to the file's size. */
    REQUIRE(header.item_size || !count, "its strings have no width");
    if (__builtin_mul_overflow(count, header.item_size, &size) || size > body.size)
        return status_corrupt("cut short: %zu bytes are too few for %s%s", body.size,
                              dtype_name(header.dtype), SHAPE_TEXT(&header.shape));
    REQUIRE(size == body.size, "%zu stray bytes follow the array", body.size - size);
    TRY(normalise(&header, arena, &body));
    *out = (tufa_tensor){.dtype = header.dtype, .rank = header.shape.rank, .data = body.data};
    TRY_ALLOC(out->shape = arena_copy(arena, header.shape.dims, sizeof header.shape.dims));
    return header.dtype == TUFA_STRING ? split_strings(&header, body, arena, &out->data) : NULL;
}

tufa_dtype npy_stored_dtype(tufa_dtype dtype) {
    switch (dtype) {
    case TUFA_BF16: return TUFA_F32;
    case TUFA_QI8: return TUFA_I8;
    case TUFA_QU8: return TUFA_U8;
    case TUFA_QI16: return TUFA_I16;
    case TUFA_QU16: return TUFA_U16;
    case TUFA_QI32: return TUFA_I32;
    default: return dtype;
    }
}

static size_t widest_string(const tensor *t) {
    const str *strings = t->data;
    size_t width = 1;
    for (int64_t i = 0; i < t->count; i++)
        if (strings[i].size > width) width = strings[i].size;
    return width;
}

static void convert(const tensor *t, const npy_header *header, char *to) {
    if (t->dtype == TUFA_STRING) {
        const str *strings = t->data;
        for (size_t i = 0; i < (size_t)t->count; i++)
            mem_copy(to + i * header->item_size, strings[i].data, strings[i].size);
    } else {
        tensor stored = tensor_borrow(header->dtype, t->shape, to);
        tensor_cast(t, &stored);
    }
}

tufa_status *npy_encode(const tufa_tensor *array, mem_arena *arena, npy_image *out) {
    tensor t;
    TRY(view_as_tensor(array, &t));
    npy_header header = {.dtype = npy_stored_dtype(t.dtype), .shape = t.shape};
    header.item_size = t.dtype == TUFA_STRING ? widest_string(&t) : dtype_size(header.dtype);
    TRY(npy_header_format(&header, arena, &out->header));
    out->body = (str){t.data, (size_t)t.count * header.item_size};
    if (t.dtype != TUFA_STRING && t.dtype != TUFA_BF16) return NULL;
    char *body;
    TRY_ALLOC(body = arena_alloc(arena, (size_t)t.count, header.item_size));
    convert(&t, &header, body);
    out->body.data = body;
    return NULL;
}
