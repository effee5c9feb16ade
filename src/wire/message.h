/* Protobuf messages. The large ones at the top of a file are only stepped through, and their parts
 * decoded one at a time, so that what is never needed costs next to nothing. */
#pragma once

#include "base/list.h"
#include "wire/bytes.h"
#include "wire/tensorflow.pb-c.h"

/* A message that is still encoded. For a string field `type` is NULL. */
typedef struct {
    const ProtobufCMessageDescriptor *type;
    bytes_reader bytes;
} wire_message;

typedef LIST(wire_message) wire_messages;

static inline wire_message wire_over(const ProtobufCMessageDescriptor *type, str encoded) {
    return (wire_message){type, bytes_over(encoded)};
}

/* Appends every message or string at a path of field names, such as "library.function". */
tufa_status *wire_children(wire_message parent, const char *path, mem_arena *arena,
                           wire_messages *out);

/* The last of those, or an empty one. */
tufa_status *wire_child(wire_message parent, const char *path, wire_message *out);

/* Sets a pointer to the message's generated struct, which depends only on the arena. `out` is the
 * address of that pointer. Nested messages that are absent are NULL. */
tufa_status *wire_decode(wire_message message, mem_arena *arena, void *out);

/* The same for the message at a path. */
tufa_status *wire_decode_child(wire_message parent, const char *path, mem_arena *arena, void *out);

/* NULL if there is no such field. */
const ProtobufCFieldDescriptor *wire_field(const ProtobufCMessageDescriptor *type, str name);

static inline str wire_str(ProtobufCBinaryData bytes) {
    return (str){bytes.len ? (const char *)bytes.data : "", bytes.len};
}
