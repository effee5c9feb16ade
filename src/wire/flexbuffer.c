#include "wire/flexbuffer.h"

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
    if (r->bytes.size < 3) flat_fail(r, 0, "a FlexBuffer has at least 3 bytes");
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

/* Those of two, three or four numbers state no length. */
static bool is_tuple(flex_value v) { return v.type >= FLEX_INT_PAIR && v.type < FLEX_BLOB; }

bool flex_is_vector(flex_value v) {
    return (v.type >= FLEX_VECTOR && v.type < FLEX_BLOB) || v.type == FLEX_BOOLS;
}

size_t flex_length(flex_value v) {
    return is_tuple(v) ? 2 + (size_t)(v.type - FLEX_INT_PAIR) / 3 : length_of(v);
}

flex_value flex_item(flex_value vector, size_t index) {
    size_t start = start_of(vector), length = flex_length(vector), width = vector.inner_width;
    if ((!flex_is_vector(vector) && vector.type != FLEX_MAP) || index >= length)
        flat_fail(vector.reader, vector.at, "expected a vector, or a longer one");
    size_t at = start + index * width;
    if (vector.type <= FLEX_VECTOR)
        return value_at(vector.reader, at, width, start + length * width + index);
    int type =
        is_tuple(vector) ? FLEX_INT + (vector.type - FLEX_INT_PAIR) % 3 : vector.type - FLEX_VECTOR;
    /* Such a vector does not say how wide its strings' lengths are. */
    return (flex_value){vector.reader, at, width, type == FLEX_STRING ? FLEX_KEY : type, 1};
}

/* As a vector, which the map stores the way to. */
static flex_value keys_of(flex_value map) {
    if (map.type != FLEX_MAP) flat_fail(map.reader, map.at, "expected a map");
    size_t start = start_of(map), width = map.inner_width;
    return (flex_value){map.reader, start - 3 * width, width, FLEX_VECTOR + FLEX_KEY,
                        read_size(map.reader, start - 2 * width, width)};
}

static str key_onwards(flex_value keys, size_t index) {
    flat_reader *r = keys.reader;
    size_t at = follow(r, start_of(keys) + index * keys.inner_width, keys.inner_width);
    return flat_range(r, at, r->bytes.size - at);
}

str flex_key(flex_value map, size_t index) {
    str key = key_onwards(keys_of(map), index);
    if (key.size) key.size = strnlen(key.data, key.size);
    flat_spend(map.reader, map.at, key.size);
    return key;
}

flex_value flex_find(flex_value map, const char *key) {
    flex_value keys = keys_of(map);
    for (size_t i = 0, length = length_of(map); i < length && !map.reader->error; i++)
        if (str_starts_with(key_onwards(keys, i), (str){key, strlen(key) + 1}))
            return flex_item(map, i);
    return (flex_value){.reader = map.reader};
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

int64_t flex_integer(flex_value v) {
    size_t bits = read_size(v.reader, v.at, v.width);
    if (v.type == FLEX_INT && !v.reader->error)
        return flat_read(v.reader, v.at, FLAT_SIGNED | v.width);
    if (v.type != FLEX_UINT && v.type != FLEX_BOOL)
        flat_fail(v.reader, v.at, "expected an integer");
    return (int64_t)bits;
}

str flex_string(flex_value v) {
    if (v.type == FLEX_KEY) {
        str rest = flat_range(v.reader, start_of(v), v.reader->bytes.size - start_of(v));
        return str_slice(rest, 0, rest.size ? strnlen(rest.data, rest.size) : 0);
    }
    if (v.type != FLEX_STRING && v.type != FLEX_BLOB)
        flat_fail(v.reader, v.at, "expected a string");
    return flat_range(v.reader, start_of(v), length_of(v));
}
