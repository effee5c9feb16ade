#include "wire/encode.h"

void wire_put_varint(text *out, uint64_t value) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; value > 0x7f; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    text_append(out, bytes, size);
}

static void put_tag(text *out, uint32_t number, wire_type type) {
    wire_put_varint(out, (uint64_t)number << 3 | type);
}

void wire_put_int(text *out, uint32_t number, int64_t value) {
    if (!value) return;
    put_tag(out, number, WIRE_VARINT);
    wire_put_varint(out, (uint64_t)value);
}

void wire_put_float(text *out, uint32_t number, float value) {
    put_tag(out, number, WIRE_FIXED32);
    text_append(out, &value, sizeof value);
}

void wire_put_head(text *out, uint32_t number, size_t size) {
    put_tag(out, number, WIRE_NESTED);
    wire_put_varint(out, size);
}

void wire_put_string(text *out, uint32_t number, str bytes) {
    wire_put_head(out, number, bytes.size);
    text_append(out, bytes.data, bytes.size);
}

enum { LENGTH_ROOM = 5 };

size_t wire_begin(text *out, uint32_t number) {
    put_tag(out, number, WIRE_NESTED);
    text_append(out, (char[LENGTH_ROOM]){0}, LENGTH_ROOM);
    return out->size;
}

void wire_end(text *out, size_t start) {
    if (out->failed) return;
    size_t size = out->size - start, width = size >> 14 ? LENGTH_ROOM : size >> 7 ? 2 : 1;
    char *length = out->data + start - LENGTH_ROOM;
    for (size_t i = 0; i < width; i++)
        length[i] = (char)((size >> 7 * i & 0x7f) | (i + 1 < width ? 0x80 : 0));
    if (width < LENGTH_ROOM) memmove(length + width, out->data + start, size + 1);
    out->size -= LENGTH_ROOM - width;
}

tufa_status *wire_finish(text *written, mem_arena *arena, str *out) {
    *out = (str){written->failed ? NULL : arena_copy(arena, written->data, written->size),
                 written->size};
    text_free(written);
    return out->data ? NULL : status_no_memory();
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

void wire_put_child(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    const ProtobufCMessage *child) {
    wire_put_head(out, wire_field(parent, str_of(field))->id,
                  protobuf_c_message_get_packed_size(child));
    wire_put_message(out, child);
}

void wire_put_bytes(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    str bytes) {
    wire_put_string(out, wire_field(parent, str_of(field))->id, bytes);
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
