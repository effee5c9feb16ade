/* Writing protobuf. Failures are remembered by the text that is written to. */
#pragma once

#include "base/text.h"
#include "wire/message.h"

void wire_put_varint(text *out, uint64_t value);

/* One field, by its number. An integer that is zero is left out. */
void wire_put_int(text *out, uint32_t number, int64_t value);
void wire_put_float(text *out, uint32_t number, float value);
void wire_put_string(text *out, uint32_t number, str bytes);

/* A field that holds whatever is written between these two; the second takes what the first gave.
 * A long one is not moved, so its length is padded. */
size_t wire_begin(text *out, uint32_t number);
void wire_end(text *out, size_t start);

/* The start of a field whose `size` bytes follow. */
void wire_put_head(text *out, uint32_t number, size_t size);

/* Hands what was written to the arena, and frees the text. */
tufa_status *wire_finish(text *written, mem_arena *arena, str *out);

/* The fields of a generated struct. */
void wire_put_message(text *out, const ProtobufCMessage *message);

/* One field, by its name in `parent`: a message, or else a string or a message that is encoded. */
void wire_put_child(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    const ProtobufCMessage *child);
void wire_put_bytes(text *out, const ProtobufCMessageDescriptor *parent, const char *field,
                    str bytes);

/* An empty generated struct in the arena. `out` is the address of a pointer to one. */
tufa_status *wire_new(const ProtobufCMessageDescriptor *type, mem_arena *arena, void *out);

/* A copy that depends only on the arena. */
tufa_status *wire_clone(const ProtobufCMessage *message, mem_arena *arena, void *out);

static inline ProtobufCBinaryData wire_binary(str bytes) {
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}
