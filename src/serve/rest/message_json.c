#include "serve/rest/message_json.h"

#include <math.h>

#include "serve/rest/json_values.h"

typedef ProtobufCFieldDescriptor field_type;

#define AS(type, pointer) (*(const type *)(pointer))

static const void *member(const ProtobufCMessage *m, unsigned offset) {
    return (const char *)m + offset;
}

static void put_message(text *out, const ProtobufCMessage *m);

static void put_real(text *out, double value, bool is_float) {
    if (!isfinite(value)) text_add(out, "\"");
    json_put_real(out, value, is_float);
    if (!isfinite(value)) text_add(out, "\"");
}

static void put_enum(text *out, const ProtobufCEnumDescriptor *type, int number) {
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value(type, number);
    if (named) json_string(out, str_of(named->name));
    else text_printf(out, "%d", number);
}

/* Gives the size of the value, which is how far away the next in a list is. */
static size_t put_value(text *out, const field_type *field, const void *value) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return put_message(out, AS(ProtobufCMessage *const, value)), sizeof(void *);
    case PROTOBUF_C_TYPE_STRING:
        return json_string(out, str_of(AS(char *const, value))), sizeof(char *);
    case PROTOBUF_C_TYPE_BYTES:
        return json_put_base64(out, wire_str(AS(ProtobufCBinaryData, value))),
               sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_ENUM: return put_enum(out, field->descriptor, AS(int, value)), sizeof(int);
    case PROTOBUF_C_TYPE_BOOL:
        return text_add(out, AS(protobuf_c_boolean, value) ? "true" : "false"),
               sizeof(protobuf_c_boolean);
    case PROTOBUF_C_TYPE_FLOAT: return put_real(out, AS(float, value), true), sizeof(float);
    case PROTOBUF_C_TYPE_DOUBLE: return put_real(out, AS(double, value), false), sizeof(double);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return text_printf(out, "%" PRIu32, AS(uint32_t, value)), sizeof(uint32_t);
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return text_printf(out, "%" PRId32, AS(int32_t, value)), sizeof(int32_t);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return text_printf(out, "\"%" PRIu64 "\"", AS(uint64_t, value)), sizeof(uint64_t);
    default: return text_printf(out, "\"%" PRId64 "\"", AS(int64_t, value)), sizeof(int64_t);
    }
}

/* protobuf-c knows a map only as a list of such messages. Every map here has strings as keys. */
static bool is_map(const field_type *field) {
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE &&
           str_ends_with(str_of(type->name), str_of("Entry"));
}

static void put_list(text *out, const field_type *field, const char *items, size_t count) {
    text_add(out, is_map(field) ? "{" : "[");
    for (size_t i = 0; i < count; i++) {
        json_put_comma(out, i);
        if (!is_map(field)) {
            items += put_value(out, field, items);
            continue;
        }
        const ProtobufCMessage *entry = ((ProtobufCMessage *const *)items)[i];
        const field_type *key = entry->descriptor->fields, *value = key + 1;
        json_put_key(out, AS(char *const, member(entry, key->offset)));
        put_value(out, value, member(entry, value->offset));
    }
    text_add(out, is_map(field) ? "}" : "]");
}

static bool is_present(const ProtobufCMessage *m, const field_type *field) {
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return AS(uint32_t, member(m, field->quantifier_offset)) == field->id;
    return field->type != PROTOBUF_C_TYPE_MESSAGE || field->label == PROTOBUF_C_LABEL_REPEATED ||
           AS(void *const, member(m, field->offset));
}

static void put_message(text *out, const ProtobufCMessage *m) {
    /* A wrapper stands for what it wraps. */
    if (m && str_starts_with(str_of(m->descriptor->name), str_of("google.protobuf.")) &&
        m->descriptor->n_fields == 1) {
        put_value(out, m->descriptor->fields, member(m, m->descriptor->fields->offset));
        return;
    }
    text_add(out, "{");
    for (unsigned i = 0, written = 0; m && i < m->descriptor->n_fields; i++) {
        const field_type *field = &m->descriptor->fields[i];
        if (!is_present(m, field)) continue;
        json_put_comma(out, written++);
        json_put_key(out, field->name);
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            put_value(out, field, member(m, field->offset));
        else
            put_list(out, field, AS(char *const, member(m, field->offset)),
                     AS(size_t, member(m, field->quantifier_offset)));
    }
    text_add(out, "}");
}

tufa_status *message_json_write(const ProtobufCMessageDescriptor *type, str encoded,
                                mem_arena *arena, text *out) {
    const ProtobufCMessage *message;
    TRY(wire_decode(wire_over(type, encoded), arena, &message));
    put_message(out, message);
    return NULL;
}
