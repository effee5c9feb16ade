#include "wire/encode.h"

void wire_put_varint(text *out, uint64_t value) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; value > 0x7f; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    text_append(out, bytes, size);
}

typedef struct {
    ProtobufCBuffer base;
    text *out;
} text_sink;

static void sink_append(ProtobufCBuffer *self, size_t size, const uint8_t *data) {
    if (size) text_append(((text_sink *)self)->out, data, size);
}

void wire_put_message(text *out, const ProtobufCMessage *message) {
    text_sink sink = {{sink_append}, out};
    protobuf_c_message_pack_to_buffer(message, &sink.base);
}

static void put_head(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                     size_t size) {
    wire_put_varint(out, (uint64_t)wire_field(parent, str_of(field))->id << 3 | WIRE_NESTED);
    wire_put_varint(out, size);
}

void wire_put_child(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    const ProtobufCMessage *child) {
    put_head(out, parent, field, protobuf_c_message_get_packed_size(child));
    wire_put_message(out, child);
}

void wire_put_bytes(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    str bytes) {
    put_head(out, parent, field, bytes.size);
    if (bytes.size) text_append(out, bytes.data, bytes.size);
}

tufa_status *wire_new(const ProtobufCMessageDescriptor *type, mem_arena *arena, void *out) {
    ProtobufCMessage *message;
    TRY_ALLOC(message = arena_alloc(arena, 1, type->sizeof_message));
    protobuf_c_message_init(type, message);
    memcpy(out, &message, sizeof message);
    return NULL;
}

tufa_status *wire_clone(const ProtobufCMessage *message, mem_arena *arena, void *out) {
    text encoded = {0};
    wire_put_message(&encoded, message);
    tufa_status *error = text_status(&encoded);
    if (!error) error = wire_decode(wire_over(message->descriptor, text_str(&encoded)), arena, out);
    text_free(&encoded);
    return error;
}
