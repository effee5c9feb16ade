#include "serve/config/files.h"

#include <errno.h>
#include <unistd.h>

#include "serve/config/files.pb-c.h"
#include "serve/config/models.pb-c.h"
#include "wire/text_format.h"

typedef ProtobufCMessageDescriptor message_type;

static tufa_status *encode(const message_type *type, str source, mem_arena *arena, str *out) {
    text encoded = {0};
    tufa_status *error = wire_from_strict_text(type, source, &encoded);
    *out = (str){arena_copy(arena, encoded.data, encoded.size), encoded.size};
    text_free(&encoded);
    return error ?: out->data ? NULL : status_no_memory();
}

static tufa_status *read_encoded(const message_type *type, const char *folder, const char *path,
                                 mem_arena *arena, str *out) {
    file *f;
    str source;
    TRY(folder ? file_open_within(folder, path, &f) : file_open(path, &f));
    tufa_status *error = file_read_all(f, arena, &source);
    object_release(f);
    TRY(error);
    TRY(encode(type, source, arena, out), "%s", path);
    return NULL;
}

static tufa_status *read_message(const message_type *type, const char *folder, const char *path,
                                 mem_arena *arena, void *out) {
    str encoded;
    TRY(read_encoded(type, folder, path, arena, &encoded));
    TRY(wire_decode(wire_over(type, encoded), arena, out), "%s", path);
    return NULL;
}

tufa_status *config_read_models(const char *path, mem_arena *arena, str *out) {
    return read_encoded(&tensorflow__serving__model_server_config__descriptor, NULL, path, arena,
                        out);
}

tufa_status *config_of_one_model(const char *name, const char *base_path, mem_arena *arena,
                                 str *out) {
    char here[PATH_MAX];
    if (*base_path != '/' && !strstr(base_path, "://")) {
        if (!getcwd(here, sizeof here)) return status_from_errno(errno);
        TRY_ALLOC(base_path = arena_printf(arena, "%s/%s", here, base_path));
    }
    text source = {0};
    text_add(&source, "model_config_list { config { model_platform: 'tensorflow' name: ");
    text_quote(&source, str_of(name));
    text_add(&source, " base_path: ");
    text_quote(&source, str_of(base_path));
    text_add(&source, " } }");
    tufa_status *error = text_status(&source)
                             ?: encode(&tensorflow__serving__model_server_config__descriptor,
                                       text_str(&source), arena, out);
    text_free(&source);
    return error;
}

#define UNWRAP(wrapper, usual) ((wrapper) ? (wrapper)->value : (usual))

tufa_status *config_read_batching(const char *folder, const char *path, mem_arena *arena,
                                  config_batching *out) {
    const Files__Batching *b;
    const servable_batching usual = SERVABLE_BATCHING_DEFAULTS;
    TRY(read_message(&files__batching__descriptor, folder, path, arena, &b));
    const servable_batching given = {
        .max_batch_size = UNWRAP(b->max_batch_size, usual.max_batch_size),
        .batch_timeout_micros = UNWRAP(b->batch_timeout_micros, usual.batch_timeout_micros),
        .max_enqueued_batches = UNWRAP(b->max_enqueued_batches, usual.max_enqueued_batches),
        .enable_large_batch_splitting = UNWRAP(b->enable_large_batch_splitting, false),
        .pad_variable_length_inputs = b->pad_variable_length_inputs,
        .max_execution_batch_size = UNWRAP(b->max_execution_batch_size, 0),
        .allowed_batch_sizes = b->allowed_batch_sizes,
        .allowed_batch_size_count = b->n_allowed_batch_sizes,
        .thread_pool_name = UNWRAP(b->thread_pool_name, usual.thread_pool_name),
    };
    *out = (config_batching){given, UNWRAP(b->num_batch_threads, 0), UNWRAP(b->max_batch_size, 0)};
    if (given.enable_large_batch_splitting && given.max_execution_batch_size)
        out->largest_batch = given.max_execution_batch_size;
    REQUIRE(!b->num_batch_threads || out->threads > 0, "%s: num_batch_threads must be positive",
            path);
    TRY(servable_check_batching(&given), "%s", path);
    return NULL;
}

tufa_status *config_read_tls(const char *path, mem_arena *arena, net_tls *out) {
    const Files__Tls *tls;
    TRY(read_message(&files__tls__descriptor, NULL, path, arena, &tls));
    REQUIRE(*tls->server_key && *tls->server_cert,
            "%s: server_key and server_cert must each hold PEM text", path);
    *out = (net_tls){str_of(tls->server_key), str_of(tls->server_cert), str_of(tls->custom_ca),
                     tls->client_verify};
    return NULL;
}

tufa_status *config_read_monitoring(const char *path, mem_arena *arena, const char **out) {
    const Files__Monitoring *monitoring;
    TRY(read_message(&files__monitoring__descriptor, NULL, path, arena, &monitoring));
    const Files__Prometheus *prometheus = monitoring->prometheus_config;
    *out = NULL;
    if (prometheus && prometheus->enable)
        *out = *prometheus->path ? prometheus->path : "/monitoring/prometheus/metrics";
    REQUIRE(!*out || **out == '/', "%s: path must start with a slash", path);
    return NULL;
}

static tufa_status *add_relations(placement_relation relation, Files__Relation *const *given,
                                  size_t count, mem_arena *arena, placement_rules *out) {
    for (size_t i = 0; i < count; i++)
        TRY(LIST_PUSH(arena, &out->rules,
                      (placement_rule){relation, given[i]->preferred,
                                       (const char *const *)given[i]->models, given[i]->n_models}));
    return NULL;
}

tufa_status *config_read_placement(const char *path, mem_arena *arena, placement_rules *out) {
    const Files__Placement *p;
    TRY(read_message(&files__placement__descriptor, NULL, path, arena, &p));
    *out = (placement_rules){0};
    for (size_t i = 0; i < p->n_weights; i++)
        TRY(LIST_PUSH(arena, &out->weights,
                      (placement_weight){p->weights[i]->key, p->weights[i]->value}));
    for (size_t i = 0; i < p->n_group; i++)
        TRY(LIST_PUSH(arena, &out->rules,
                      (placement_rule){PLACE_AS_GROUP, false,
                                       (const char *const *)p->group[i]->models,
                                       p->group[i]->n_models}));
    TRY(add_relations(PLACE_TOGETHER, p->together, p->n_together, arena, out));
    return add_relations(PLACE_APART, p->apart, p->n_apart, arena, out);
}
