#include "serve/rest/describe.h"

#include "serve/grpc/encode.h"
#include "serve/rest/json_values.h"
#include "serve/rest/message_json.h"
#include "serve/schema/management.pb-c.h"
#include "wire/encode.h"

/* Frees the encoded text. */
static tufa_status *print(const ProtobufCMessageDescriptor *type, text *encoded, mem_arena *arena,
                          text *out) {
    str kept;
    TRY(wire_finish(encoded, arena, &kept));
    return message_json_write(type, kept, arena, out);
}

tufa_status *describe_status(repository *r, const repository_spec *model, mem_arena *arena,
                             text *out) {
    version_statuses versions = {0};
    text encoded = {0};
    TRY(repository_status(r, model, arena, &versions));
    encode_status(&versions, &encoded);
    TRY(print(&tensorflow__serving__get_model_status_response__descriptor, &encoded, arena, out));
    text_add(out, "\n");
    return NULL;
}

static tufa_status *put_metadata(const servable *s, mem_arena *arena, text *out) {
    text spec = {0};
    encode_model_spec(s, "", &spec);
    text_add(out, "{\"model_spec\": ");
    TRY(print(&tensorflow__serving__model_spec__descriptor, &spec, arena, out));
    text_add(out, ", \"metadata\": {\"signature_def\": ");
    TRY(message_json_write(&tensorflow__serving__signature_def_map__descriptor, s->signature_defs,
                           arena, out));
    text_add(out, "}}\n");
    return NULL;
}

tufa_status *describe_metadata(repository *r, const repository_spec *model, mem_arena *arena,
                               text *out) {
    const repository_lease *lease;
    TRY(repository_acquire(r, model, &lease));
    tufa_status *error = put_metadata(lease->servable, arena, out);
    repository_release(lease);
    return error;
}

static void put_version(text *out, const version_status *v) {
    const ProtobufCEnumValue *state = protobuf_c_enum_descriptor_get_value(
        &tensorflow__serving__model_version_status__state__descriptor, (int)v->state);
    text_printf(out,
                "{\"version\": \"%" PRId64
                "\", \"state\": \"%s\", \"status\": {\"error_code\": \"%s\", \"error_message\": ",
                v->version, state->name, code_name(v->code));
    json_string(out, str_of(v->message));
    text_add(out, "}, \"device\": ");
    json_string(out, str_of(v->device));
    text_printf(out, ", \"memory_bytes\": %" PRId64 "}", v->memory_bytes);
}

static void put_model(text *out, const model_listing *m) {
    text_add(out, "{\"name\": ");
    json_string(out, str_of(m->name));
    text_add(out, ", \"problem\": ");
    json_string(out, str_of(m->problem));
    text_add(out, ", \"versions\": [");
    LIST_EACH(v, &m->versions) json_put_comma(out, v > m->versions.items), put_version(out, v);
    text_add(out, "], \"labels\": {");
    LIST_EACH(label, &m->labels) {
        json_put_comma(out, label > m->labels.items);
        json_put_key(out, label->label);
        text_printf(out, "\"%" PRId64 "\"", label->version);
    }
    text_add(out, "}}");
}

tufa_status *describe_all(repository *r, mem_arena *arena, text *out) {
    model_listings models = {0};
    TRY(repository_list(r, arena, &models));
    text_add(out, "{\"models\": [");
    LIST_EACH(m, &models) json_put_comma(out, m > models.items), put_model(out, m);
    text_add(out, "]}\n");
    return NULL;
}
