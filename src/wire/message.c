#include "wire/message.h"

#include "base/caps.h"

const ProtobufCFieldDescriptor *wire_field(const ProtobufCMessageDescriptor *type, str name) {
    for (unsigned i = 0; i < type->n_fields; i++)
        if (str_is(name, type->fields[i].name)) return &type->fields[i];
    return NULL;
}

/* Sets *last to each match in turn, and with an arena also lists them. */
static tufa_status *find(wire_message parent, str path, wire_message *last, mem_arena *arena,
                         wire_messages *all) {
    str name;
    if (!str_next(&path, '.', &name)) {
        *last = parent;
        return arena ? LIST_PUSH(arena, all, parent) : NULL;
    }
    const ProtobufCFieldDescriptor *wanted = wire_field(parent.type, name);
    while (bytes_left(&parent.bytes)) {
        bytes_field field;
        TRY(bytes_next_field(&parent.bytes, &field));
        if (field.number != wanted->id) continue;
        if (field.type != WIRE_NESTED)
            return bytes_fail(&parent.bytes, "%s is of the wrong type", wanted->name);
        TRY(find((wire_message){wanted->descriptor, field.nested}, path, last, arena, all));
    }
    return NULL;
}

tufa_status *wire_children(wire_message parent, const char *path, mem_arena *arena,
                           wire_messages *out) {
    wire_message last;
    TRY(caps_check_time());
    return find(parent, str_of(path), &last, arena, out);
}

tufa_status *wire_child(wire_message parent, const char *path, wire_message *out) {
    *out = wire_over(parent.type, str_of(""));
    for (str rest = str_of(path), name; str_next(&rest, '.', &name);)
        out->type = wire_field(out->type, name)->descriptor;
    return find(parent, str_of(path), out, NULL, NULL);
}

/* protobuf-c recurses without limit, merges a repeated message in quadratic time, and does not say
 * where a fault lies. This pass goes first. No message in the schemas has over 64 fields. */
static tufa_status *check(wire_message message) {
    uint64_t seen = 0;
    while (bytes_left(&message.bytes)) {
        bytes_field field;
        TRY(bytes_next_field(&message.bytes, &field));
        if (field.type != WIRE_NESTED) continue;
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(message.type, field.number);
        if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        uint64_t bit = UINT64_C(1) << (known - message.type->fields);
        if (seen & bit) return bytes_fail(&field.nested, "%s is given twice", known->name);
        if (known->label != PROTOBUF_C_LABEL_REPEATED) seen |= bit;
        TRY(check((wire_message){known->descriptor, field.nested}));
    }
    return NULL;
}

typedef struct {
    mem_arena *arena;
    bool failed;
} allocator_state;

static void *allocate(void *context, size_t size) {
    allocator_state *state = context;
    void *block = arena_alloc(state->arena, size, 1);
    state->failed |= !block;
    return block;
}

static void leave_to_arena(void *context, void *block) { (void)context, (void)block; }

tufa_status *wire_decode(wire_message message, mem_arena *arena, void *out) {
    TRY(caps_check_time());
    TRY(check(message));
    allocator_state state = {arena, false};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};
    str encoded = bytes_rest(&message.bytes);
    ProtobufCMessage *decoded = protobuf_c_message_unpack(message.type, &allocator, encoded.size,
                                                          (const uint8_t *)encoded.data);
    if (state.failed) return status_no_memory();
    if (!decoded) return bytes_fail(&message.bytes, "a %s is corrupt", message.type->short_name);
    memcpy(out, &decoded, sizeof decoded);
    return NULL;
}

tufa_status *wire_decode_child(wire_message parent, const char *path, mem_arena *arena, void *out) {
    wire_message child;
    TRY(wire_child(parent, path, &child));
    return wire_decode(child, arena, out);
}
