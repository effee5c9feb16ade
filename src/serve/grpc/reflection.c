#include "serve/grpc/reflection.h"

#include "serve/grpc/reply.h"
#include "serve/schema/outline.pb-c.h"
#include "serve/schema/reflection.pb-c.h"
#include "wire/encode.h"

typedef Grpc__Reflection__V1__ServerReflectionRequest request;
#define ASKS(kind) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##kind

enum {
    RESPONSE_HOST = 1,
    RESPONSE_REQUEST = 2,
    RESPONSE_FILES = 4,
    RESPONSE_EXTENSIONS = 5,
    RESPONSE_SERVICES = 6,
    RESPONSE_ERROR = 7
};
enum { FIRST_FIELD = 1, ERROR_CODE = 1, ERROR_MESSAGE = 2 };

static const uint8_t descriptor_set[] = {
#include "serve/descriptors.inc"
};

typedef struct {
    str encoded;
    const Outline__File *outline;
} schema;

typedef LIST(schema) schemas;

static tufa_status *read_schemas(mem_arena *arena, schemas *out) {
    const Outline__Files *files;
    TRY(wire_decode(wire_over(&outline__files__descriptor,
                              (str){(const char *)descriptor_set, sizeof descriptor_set}),
                    arena, &files));
    for (size_t i = 0; i < files->n_file; i++) {
        schema one = {wire_str(files->file[i]), NULL};
        TRY(wire_decode(wire_over(&outline__file__descriptor, one.encoded), arena, &one.outline));
        TRY(LIST_PUSH(arena, out, one));
    }
    return NULL;
}

static bool is_among(Outline__Named *const *items, size_t count, str name) {
    for (size_t i = 0; i < count; i++)
        if (str_is(name, items[i]->name)) return true;
    return false;
}

/* Whatever lies within one of the file's messages or services is the file's too. */
static bool declares(const Outline__File *file, str symbol) {
    const size_t package = strlen(file->package);
    str rest = symbol.size > package && symbol.data[package] == '.'
                   ? str_slice(symbol, package + 1, symbol.size)
                   : str_of(""),
        name;
    return str_starts_with(symbol, str_of(file->package)) && str_next(&rest, '.', &name) &&
           (is_among(file->message_type, file->n_message_type, name) ||
            is_among(file->enum_type, file->n_enum_type, name) ||
            is_among(file->service, file->n_service, name));
}

static const schema *find(const schemas *all, const char *name, bool is_symbol) {
    LIST_EACH(one, all)
        if (is_symbol ? declares(one->outline, str_of(name)) : !strcmp(one->outline->name, name))
            return one;
    return NULL;
}

static void put_services(text *out, const schemas *all) {
    size_t list = wire_begin(out, RESPONSE_SERVICES);
    LIST_EACH(one, all)
        for (size_t i = 0; i < one->outline->n_service; i++) {
            size_t item = wire_begin(out, FIRST_FIELD), name = wire_begin(out, FIRST_FIELD);
            text_printf(out, "%s.%s", one->outline->package, one->outline->service[i]->name);
            wire_end(out, name), wire_end(out, item);
        }
    wire_end(out, list);
}

/* The file and all that it imports, since some clients do not ask for those. */
static void put_file(text *out, const schemas *all, const schema *file, uint64_t *sent) {
    const uint64_t bit = UINT64_C(1) << (file - all->items);
    if (*sent & bit) return;
    *sent |= bit;
    wire_put_string(out, FIRST_FIELD, file->encoded);
    for (size_t i = 0; i < file->outline->n_dependency; i++)
        put_file(out, all, find(all, file->outline->dependency[i], false), sent);
}

static void put_answer(text *out, const schemas *all, const request *r) {
    const schema *file = NULL;
    switch (r->message_request_case) {
    case ASKS(LIST_SERVICES): put_services(out, all); return;
    case ASKS(FILE_BY_FILENAME): file = find(all, r->file_by_filename, false); break;
    case ASKS(FILE_CONTAINING_SYMBOL): file = find(all, r->file_containing_symbol, true); break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        file = find(all, r->all_extension_numbers_of_type, true);
        break;
    default: break; /* nothing here has extensions */
    }
    const bool of_extensions = r->message_request_case == ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE);
    size_t answer = wire_begin(out, !file           ? RESPONSE_ERROR
                                    : of_extensions ? RESPONSE_EXTENSIONS
                                                    : RESPONSE_FILES);
    if (!file) {
        wire_put_int(out, ERROR_CODE, TUFA_NOT_FOUND);
        wire_put_string(out, ERROR_MESSAGE, str_of("No such file or symbol."));
    } else if (of_extensions) {
        wire_put_string(out, FIRST_FIELD, str_of(r->all_extension_numbers_of_type));
    } else {
        put_file(out, all, file, &(uint64_t){0});
    }
    wire_end(out, answer);
}

static tufa_status *answer(net_call *call, mem_arena *arena) {
    const request *r;
    schemas all = {0};
    TRY(grpc_status_of_request(wire_decode(
        wire_over(&grpc__reflection__v1__server_reflection_request__descriptor, call->body), arena,
        &r)));
    TRY(read_schemas(arena, &all));
    wire_put_string(&call->reply, RESPONSE_HOST, str_of(r->host));
    wire_put_string(&call->reply, RESPONSE_REQUEST, call->body);
    put_answer(&call->reply, &all, r);
    return NULL;
}

void reflection_answer(service *s, net_call *call) {
    (void)s;
    mem_arena arena = {0};
    tufa_status *error = answer(call, &arena);
    arena_free(&arena);
    if (error) grpc_reply(call, error);
    else net_reply_grpc_and_continue(call);
}
