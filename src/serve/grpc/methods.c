/* Which gRPC method does what. */
#include "serve/exchange.h"
#include "serve/grpc/encode.h"
#include "serve/grpc/health.h"
#include "serve/grpc/reflection.h"
#include "serve/grpc/reply.h"
#include "serve/predict/decode.h"
#include "serve/schema/management.pb-c.h"
#include "wire/encode.h"

/* ---- Running a model ---- */

static tufa_status *read_query(query *q, str body) {
    return grpc_status_of_request(decode_query(q, body));
}

static tufa_status *write_answer(const service *s, const query *q, text *out) {
    encode_answer(q, s->options.replies_with_tensor_content, out);
    return NULL;
}

static void infer(service *s, net_call *call, serving_api api) {
    static const dialect protobuf = {VIA_GRPC, read_query, write_answer, grpc_reply};
    repository_spec model;
    tufa_status *error = grpc_status_of_request(decode_model_spec(api, call->body, &model));
    if (!error) {
        exchange_begin(s, call, &protobuf, api, &model);
        return;
    }
    exchange_count_other(s, call, model.name, error);
    grpc_reply(call, error);
}

static void predict(service *s, net_call *call) { infer(s, call, API_PREDICT); }
static void classify(service *s, net_call *call) { infer(s, call, API_CLASSIFY); }
static void regress(service *s, net_call *call) { infer(s, call, API_REGRESS); }
static void multi_inference(service *s, net_call *call) { infer(s, call, API_MULTI_INFERENCE); }

/* ---- Asking about a model ---- */

static tufa_status *write_metadata(service *s, net_call *call, mem_arena *arena) {
    repository_spec model;
    wire_messages fields = {0};
    const repository_lease *lease;
    TRY(decode_model_spec(API_PREDICT, call->body, &model));
    TRY(wire_children(
        wire_over(&tensorflow__serving__get_model_metadata_request__descriptor, call->body),
        "metadata_field", arena, &fields));
    REQUIRE(fields.count, "GetModelMetadataRequest must specify at least one metadata_field");
    LIST_EACH(item, &fields) {
        const str name = bytes_rest(&item->bytes);
        REQUIRE(str_is(name, "signature_def"), "Metadata field %.*s is not supported",
                STR_ARGS(name));
    }
    TRY(repository_acquire(s->options.repository, &model, &lease));
    encode_metadata(lease->servable, &call->reply);
    repository_release(lease);
    return NULL;
}

static tufa_status *write_status(service *s, net_call *call, mem_arena *arena) {
    repository_spec model;
    version_statuses versions = {0};
    TRY(decode_model_spec(API_PREDICT, call->body, &model));
    TRY(repository_status(s->options.repository, &model, arena, &versions));
    encode_status(&versions, &call->reply);
    return NULL;
}

static void describe(service *s, net_call *call,
                     tufa_status *(*write)(service *, net_call *, mem_arena *)) {
    mem_arena arena = {0};
    tufa_status *error = grpc_status_of_request(write(s, call, &arena));
    arena_free(&arena);
    grpc_reply(call, error);
}

static void get_metadata(service *s, net_call *call) { describe(s, call, write_metadata); }
static void get_status(service *s, net_call *call) { describe(s, call, write_status); }

/* ---- Replacing the list of models ---- */

typedef struct {
    work work;
    service *service;
    net_call *call;
} reload_job;

static tufa_status *reload(service *s, net_call *call) {
    enum { RESPONSE_STATUS = 1 };
    wire_message config;
    TRY(grpc_status_of_request(
        wire_child(wire_over(&tensorflow__serving__reload_config_request__descriptor, call->body),
                   "config", &config)));
    TRY(repository_reload(s->options.repository, bytes_rest(&config.bytes)));
    wire_put_head(&call->reply, RESPONSE_STATUS, 0);
    return NULL;
}

static void run_reload(work *item) {
    const reload_job job = *CONTAINER_OF(item, reload_job, work);
    mem_free(item);
    grpc_reply(job.call, reload(job.service, job.call));
}

static void queue_reload(service *s, net_call *call) {
    reload_job *job = mem_alloc(sizeof *job);
    if (job) *job = (reload_job){{.run = run_reload}, s, call};
    tufa_status *error =
        job ? workers_offer(s->reloads, &job->work, LIMIT_RELOADS) : status_no_memory();
    if (!error) return;
    mem_free(job);
    grpc_reply(call, error);
}

static const struct {
    const char *path;
    void (*handle)(service *s, net_call *call);
    size_t largest; /* of its requests */
} methods[] = {
    {"/tensorflow.serving.PredictionService/Predict", predict, SIZE_MAX},
    {"/tensorflow.serving.PredictionService/Classify", classify, SIZE_MAX},
    {"/tensorflow.serving.PredictionService/Regress", regress, SIZE_MAX},
    {"/tensorflow.serving.PredictionService/MultiInference", multi_inference, SIZE_MAX},
    {"/tensorflow.serving.PredictionService/GetModelMetadata", get_metadata,
     LIMIT_SMALL_CALL_BYTES},
    {"/tensorflow.serving.ModelService/GetModelStatus", get_status, LIMIT_SMALL_CALL_BYTES},
    {"/tensorflow.serving.ModelService/HandleReloadConfigRequest", queue_reload,
     LIMIT_RELOAD_BYTES},
    {"/grpc.health.v1.Health/Check", health_check, LIMIT_SMALL_CALL_BYTES},
    {"/grpc.health.v1.Health/Watch", health_watch, LIMIT_SMALL_CALL_BYTES},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", reflection_answer,
     LIMIT_SMALL_CALL_BYTES},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", reflection_answer,
     LIMIT_SMALL_CALL_BYTES},
};

void service_grpc(net_call *call, void *context) {
    size_t i = 0;
    while (i < COUNT_OF(methods) && !str_is(call->path, methods[i].path)) i++;
    if (i == COUNT_OF(methods))
        grpc_reply(call, status_unimplemented("There is no method %.*s.", STR_ARGS(call->path)));
    else if (call->body.size > methods[i].largest)
        grpc_reply(call, status_new(TUFA_RESOURCE_EXHAUSTED, "This method takes at most %zu bytes.",
                                    methods[i].largest));
    else methods[i].handle(context, call);
}
