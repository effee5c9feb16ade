#include "wire/flatbuffer.h"

enum { OFFSET_SIZE = 4, VTABLE_HEADER = 4, VISITS_PER_BYTE = 4 };

static size_t width_of(flat_type type) { return type % FLAT_SIGNED; }

flat_reader flat_reader_over(str bytes) {
    return (flat_reader){.bytes = bytes, .allowance = bytes.size * VISITS_PER_BYTE};
}

tufa_status *flat_finish(flat_reader *r) {
    tufa_status *error = r->error;
    r->error = NULL;
    return error;
}

void flat_fail(flat_reader *r, size_t at, const char *problem) {
    if (!r->error) r->error = status_corrupt("byte %zu of %zu: %s", at, r->bytes.size, problem);
}

void flat_spend(flat_reader *r, size_t at, size_t size) {
    if (size > r->allowance) flat_fail(r, at, "data is shared far more than in any real file");
    else r->allowance -= size;
}

str flat_range(flat_reader *r, size_t at, size_t size) {
    if (at > r->bytes.size || size > r->bytes.size - at)
        flat_fail(r, at, "data runs past the end; the file is cut short or damaged");
    return r->error ? str_of("") : str_slice(r->bytes, at, at + size);
}

int64_t flat_read(flat_reader *r, size_t at, flat_type type) {
    str bytes = flat_range(r, at, width_of(type));
    if (!bytes.size) return 0;
    uint64_t value = 0, sign = type & FLAT_SIGNED ? UINT64_C(1) << (8 * bytes.size - 1) : 0;
    for (size_t i = 0; i < bytes.size; i++) value |= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    return (int64_t)((value ^ sign) - sign);
}

float flat_read_float(flat_reader *r, size_t at) {
    uint32_t bits = (uint32_t)flat_read(r, at, FLAT_F32);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static size_t follow(flat_reader *r, size_t at) { return at + (size_t)flat_read(r, at, FLAT_U32); }

static flat_table table_at(flat_reader *r, size_t at) {
    size_t vtable = at - (size_t)flat_read(r, at, FLAT_I32);
    size_t size = flat_range(r, vtable, (size_t)flat_read(r, vtable, FLAT_U16)).size;
    if (size < VTABLE_HEADER) flat_fail(r, at, "a table has no list of fields");
    if (r->error) return (flat_table){.reader = r};
    return (flat_table){r, at, vtable, (int)((size - VTABLE_HEADER) / 2)};
}

flat_table flat_root(flat_reader *r) { return table_at(r, follow(r, 0)); }

/* 0 if the field is absent. */
static size_t field_at(flat_table t, int field) {
    if (field >= t.field_count) return 0;
    int64_t offset = flat_read(t.reader, t.vtable + VTABLE_HEADER + 2 * (size_t)field, FLAT_U16);
    return offset ? t.at + (size_t)offset : 0;
}

bool flat_has(flat_table t, int field) { return field_at(t, field) != 0; }

bool flat_has_from(flat_table t, int field) {
    for (; field < t.field_count && !t.reader->error; field++) {
        if (flat_has(t, field)) return true;
        flat_spend(t.reader, t.at, 1); /* tables share their lists of fields, too */
    }
    return false;
}

int64_t flat_int(flat_table t, int field, flat_type type, int64_t fallback) {
    size_t at = field_at(t, field);
    return at ? flat_read(t.reader, at, type) : fallback;
}

float flat_float(flat_table t, int field) {
    size_t at = field_at(t, field);
    return at ? flat_read_float(t.reader, at) : 0;
}

flat_table flat_child(flat_table t, int field) {
    size_t at = field_at(t, field);
    return at ? table_at(t.reader, follow(t.reader, at)) : (flat_table){.reader = t.reader};
}

flat_vector flat_items(flat_table t, int field, flat_type type) {
    flat_reader *r = t.reader;
    flat_vector none = {.reader = r, .type = type};
    size_t at = field_at(t, field);
    if (!at) return none;
    at = follow(r, at);
    size_t count = (size_t)flat_read(r, at, FLAT_U32);
    size_t size = flat_range(r, at + OFFSET_SIZE, count * width_of(type)).size;
    flat_spend(r, at, size);
    return r->error ? none : (flat_vector){r, at + OFFSET_SIZE, count, type};
}

str flat_string(flat_table t, int field) {
    flat_vector v = flat_items(t, field, FLAT_U8);
    return flat_range(t.reader, v.at, v.count);
}

static size_t item_at(flat_vector v, size_t index) {
    if (index >= v.count) flat_fail(v.reader, v.at, "an index is past the end of this vector");
    return v.at + index * width_of(v.type);
}

int64_t flat_int_at(flat_vector v, size_t index) {
    return flat_read(v.reader, item_at(v, index), v.type);
}

float flat_float_at(flat_vector v, size_t index) {
    return flat_read_float(v.reader, item_at(v, index));
}

flat_table flat_child_at(flat_vector v, size_t index) {
    return table_at(v.reader, follow(v.reader, item_at(v, index)));
}
