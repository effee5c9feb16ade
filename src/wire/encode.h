/* Writing protobuf. Failures are remembered by the text that is written to. */
#pragma once

#include "base/text.h"
#include "wire/message.h"

void wire_put_varint(text *out, uint64_t value);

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
