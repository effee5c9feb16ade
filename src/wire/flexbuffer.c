#include "wire/flexbuffer.h"

enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_STRING = 5,
    FLEX_MAP = 9,
    FLEX_VECTOR = 10,
    FLEX_BLOB = 25,
    FLEX_BOOL = 26,
};

static size_t read_size(flat_reader *r, size_t at, size_t width) {
    if (width != 1 && width != 2 && width != 4 && width != 8)
        flat_fail(r, at, "a number is not 1, 2, 4 or 8 bytes wide");
    return r->error ? 0 : (size_t)flat_read(r, at, (flat_type)width);
}

static size_t follow(flat_reader *r, size_t at, size_t width) {
    return at - read_size(r, at, width);
}

static flex_value value_at(flat_reader *r, size_t at, size_t width, size_t type_at) {
    int packed = (int)flat_read(r, type_at, FLAT_U8);
    return (flex_value){r, at, width, packed >> 2, (size_t)1 << (packed & 3)};
}

flex_value flex_root(flat_reader *r) {
    size_t end = r->bytes.size, width = read_size(r, end - 1, 1);
    return value_at(r, end - 2 - width, width, end - 2);
}

/* A string, vector or map starts where its slot leads, and has its length just before that. */
static size_t start_of(flex_value v) { return follow(v.reader, v.at, v.width); }

static size_t length_of(flex_value v) {
    size_t start = start_of(v);
    return flat_range(v.reader, start, read_size(v.reader, start - v.inner_width, v.inner_width))
        .size;
}

flex_value flex_item(flex_value vector, size_t index) {
    size_t start = start_of(vector), length = length_of(vector), width = vector.inner_width;
    if ((vector.type != FLEX_VECTOR && vector.type != FLEX_MAP) || index >= length)
        flat_fail(vector.reader, vector.at, "expected a vector, or a longer one");
    return value_at(vector.reader, start + index * width, width, start + length * width + index);
}

flex_value flex_find(flex_value map, const char *key) {
    flat_reader *r = map.reader;
    if (map.type != FLEX_MAP) flat_fail(r, map.at, "expected a map");
    size_t start = start_of(map), length = length_of(map), width = map.inner_width;
    size_t keys = follow(r, start - 3 * width, width);
    size_t key_width = read_size(r, start - 2 * width, width);
    for (size_t i = 0; i < length && !r->error; i++) {
        size_t at = follow(r, keys + i * key_width, key_width);
        if (str_starts_with(flat_range(r, at, r->bytes.size - at), (str){key, strlen(key) + 1}))
            return flex_item(map, i);
    }
    return (flex_value){.reader = r};
}

double flex_number(flex_value v) {
    uint64_t bits = read_size(v.reader, v.at, v.width);
    if (v.reader->error) return 0;
    if (v.type == FLEX_UINT || v.type == FLEX_BOOL) return (double)bits;
    if (v.type == FLEX_INT) return (double)flat_read(v.reader, v.at, FLAT_SIGNED | v.width);
    if (v.type == FLEX_FLOAT && v.width == sizeof(float)) return flat_read_float(v.reader, v.at);
    double value = 0;
    if (v.type == FLEX_FLOAT && v.width == sizeof value) memcpy(&value, &bits, sizeof value);
    else flat_fail(v.reader, v.at, "expected a number");
    return value;
}

str flex_string(flex_value v) {
    if (v.type != FLEX_STRING && v.type != FLEX_BLOB)
        flat_fail(v.reader, v.at, "expected a string");
    return flat_range(v.reader, start_of(v), length_of(v));
}
