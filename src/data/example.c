#include "data/example.h"

#include "wire/bytes.h"

enum { REPEATED = 1 }; /* the only field of a map, a feature list and a list of values */
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* The lists that a Feature may hold. */
static const tufa_dtype by_field[] = {[1] = TUFA_STRING, [2] = TUFA_F32, [3] = TUFA_I64};

/* Steps to the next nested message with this number, and gives false if there is none. */
ALWAYS_INLINE tufa_status *next_message(bytes_reader *r, uint32_t number, bytes_reader *out,
                                        bool *found) {
    for (*found = false; bytes_left(r) && !*found;) {
        bytes_field field;
        TRY(bytes_next_field(r, &field));
        *found = field.number == number;
        if (*found && field.type != WIRE_NESTED)
            return bytes_fail(r, "field %" PRIu32 " is not a message", number);
        *out = field.nested;
    }
    return NULL;
}

static tufa_status *index_entry(bytes_reader entry, const map *wanted, int64_t row) {
    str key = {"", 0}, value = {"", 0};
    while (bytes_left(&entry)) {
        bytes_field field;
        TRY(bytes_next_field(&entry, &field));
        if (field.type != WIRE_NESTED) return bytes_fail(&entry, "this is not a map's entry");
        if (field.number == ENTRY_KEY) key = bytes_rest(&field.nested);
        if (field.number == ENTRY_VALUE) value = bytes_rest(&field.nested);
    }
    str *cells = map_get(wanted, key);
    if (cells) cells[row] = value;
    return NULL;
}

static tufa_status *index_map(bytes_reader entries, const map *wanted, int64_t row) {
    for (;;) {
        bytes_reader entry = {0};
        bool found;
        TRY(next_message(&entries, REPEATED, &entry, &found));
        if (!found) return NULL;
        TRY(index_entry(entry, wanted, row));
    }
}

/* Records may be joined end to end, in which case a later entry overrides an earlier one. */
tufa_status *example_index(str record, example_part part, const map *wanted, int64_t row) {
    for (bytes_reader r = bytes_over(record), entries = {0};;) {
        bool found;
        TRY(next_message(&r, part, &entries, &found));
        if (!found) return NULL;
        TRY(index_map(entries, wanted, row));
    }
}

tufa_status *example_steps(str list, str *steps, int64_t *count) {
    *count = 0;
    for (bytes_reader r = bytes_over(list), step = {0};; ++*count) {
        bool found;
        TRY(next_message(&r, REPEATED, &step, &found));
        if (!found) return NULL;
        if (steps) steps[*count] = bytes_rest(&step);
    }
}

typedef struct {
    tufa_dtype dtype;
    void *values;
    int64_t room, count;
} value_sink;

static void put_number(value_sink *sink, uint64_t bits) {
    int64_t at = sink->count++;
    if (at >= sink->room) return;
    if (sink->dtype == TUFA_I64) ((uint64_t *)sink->values)[at] = bits;
    else memcpy((float *)sink->values + at, &(uint32_t){(uint32_t)bits}, sizeof(float));
}

static tufa_status *read_packed_floats(bytes_reader r, value_sink *sink) {
    str run = bytes_rest(&r);
    if (run.size % sizeof(float)) return bytes_fail(&r, "a float is cut short");
    int64_t count = (int64_t)(run.size / sizeof(float));
    int64_t stored = int_min(count, sink->room - sink->count);
    if (stored > 0)
        memcpy((float *)sink->values + sink->count, run.data, (size_t)stored * sizeof(float));
    sink->count += count;
    return NULL;
}

static tufa_status *read_packed_integers(bytes_reader r, value_sink *sink) {
    while (bytes_left(&r)) {
        uint64_t bits;
        TRY(bytes_varint(&r, &bits));
        put_number(sink, bits);
    }
    return NULL;
}

static tufa_status *read_list(bytes_reader list, value_sink *sink) {
    while (bytes_left(&list)) {
        bytes_field field;
        TRY(bytes_next_field(&list, &field));
        if (field.number != REPEATED) continue;
        bool is_float = sink->dtype == TUFA_F32;
        if (field.type != WIRE_NESTED) {
            if (sink->dtype == TUFA_STRING || field.type != (is_float ? WIRE_FIXED32 : WIRE_VARINT))
                return bytes_fail(&list, "a value is not a %s", dtype_name(sink->dtype));
            put_number(sink, field.scalar);
        } else if (sink->dtype != TUFA_STRING) {
            TRY((is_float ? read_packed_floats : read_packed_integers)(field.nested, sink));
        } else if (sink->count++ < sink->room) {
            ((str *)sink->values)[sink->count - 1] = bytes_rest(&field.nested);
        }
    }
    return NULL;
}

tufa_status *example_values(str feature, tufa_dtype dtype, void *values, int64_t room,
                            int64_t *count) {
    *count = EXAMPLE_NO_LIST;
    if (!feature.size) return NULL;
    bytes_reader r = bytes_over(feature);
    bytes_field field;
    TRY(bytes_next_field(&r, &field));
    if (field.number >= COUNT_OF(by_field) || field.type != WIRE_NESTED)
        return bytes_fail(&r, "this is not a list of values");
    REQUIRE(by_field[field.number] == dtype, "its values are %s, but must be %s",
            dtype_name(by_field[field.number]), dtype_name(dtype));
    value_sink sink = {dtype, values, room, 0};
    TRY(read_list(field.nested, &sink));
    *count = sink.count;
    return NULL;
}

tufa_dtype example_dtype(str feature) {
    size_t number = feature.size ? (uint8_t)feature.data[0] >> 3 : 0;
    return number < COUNT_OF(by_field) ? by_field[number] : TUFA_NO_DTYPE;
}

/* ---- Writing ---- */

enum { HEAD_ROOM = 11 }; /* a field's number and its length */

static size_t varint_size(uint64_t value) { return (size_t)(70 - __builtin_clzll(value | 1)) / 7; }
static size_t nested_size(size_t size) { return 1 + varint_size(size) + size; }

static char *put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static char *put_head(char *at, unsigned number, size_t size) {
    return put_varint(put_varint(at, number << 3 | WIRE_NESTED), size);
}

/* Numbers are packed into one field, and each string is a field. */
static size_t values_size(tufa_dtype dtype, const void *values, size_t count) {
    if (dtype == TUFA_F32) return count * sizeof(float);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += dtype == TUFA_I64 ? varint_size(((const uint64_t *)values)[i])
                                  : nested_size(((const str *)values)[i].size);
    return size;
}

static void put_values(text *out, tufa_dtype dtype, const void *values, size_t count) {
    if (dtype == TUFA_F32) text_append(out, values, count * sizeof(float));
    for (size_t i = 0; dtype != TUFA_F32 && i < count; i++) {
        char head[HEAD_ROOM];
        str string = dtype == TUFA_STRING ? ((const str *)values)[i] : (str){0};
        char *end = dtype == TUFA_STRING ? put_head(head, REPEATED, string.size)
                                         : put_varint(head, ((const uint64_t *)values)[i]);
        text_append(out, head, (size_t)(end - head));
        if (string.size) text_append(out, string.data, string.size);
    }
}

void example_put(text *features, str key, tufa_dtype dtype, const void *values, size_t count) {
    unsigned kind = 1;
    while (kind + 1 < COUNT_OF(by_field) && by_field[kind] != dtype) kind++;
    size_t size = values_size(dtype, values, count);
    size_t list = dtype == TUFA_STRING ? size : nested_size(size),
           feature = dtype ? nested_size(list) : 0;
    char heads[3 * HEAD_ROOM];
    char *end = put_head(heads, REPEATED, nested_size(key.size) + nested_size(feature));
    text_append(features, heads, (size_t)(put_head(end, ENTRY_KEY, key.size) - heads));
    text_append(features, key.data, key.size);
    end = put_head(heads, ENTRY_VALUE, feature);
    if (dtype) end = put_head(end, kind, list);
    if (dtype && dtype != TUFA_STRING) end = put_head(end, REPEATED, size);
    text_append(features, heads, (size_t)(end - heads));
    put_values(features, dtype, values, count);
}

tufa_status *example_finish(const text *features, mem_arena *arena, str *out) {
    TRY(text_status(features));
    char *record;
    TRY_NEW(record, arena, nested_size(features->size));
    mem_copy(put_head(record, EXAMPLE_FEATURES, features->size), features->data, features->size);
    *out = (str){record, nested_size(features->size)};
    return NULL;
}
