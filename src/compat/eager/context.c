/* A context is a session over a graph that holds only functions. */
#include "compat/eager/eager.h"

/* ---- Options ---- */

struct TFE_ContextOptions {
    TF_SessionOptions session;
    TFE_ContextDevicePlacementPolicy policy;
};

TFE_ContextOptions *TFE_NewContextOptions(void) {
    TFE_ContextOptions *options = mem_alloc(sizeof *options);
    if (options) *options = (TFE_ContextOptions){.policy = TFE_DEVICE_PLACEMENT_SILENT};
    return options;
}

void TFE_DeleteContextOptions(TFE_ContextOptions *options) { mem_free(options); }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t proto_len,
                                 TF_Status *status) {
    TF_SetConfig(&options->session, proto, proto_len, status);
}

/* It only allows an op to finish late, and none does. */
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable) {
    (void)options, (void)enable;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options,
                                                TFE_ContextDevicePlacementPolicy policy) {
    options->policy = policy;
}

/* ---- Life ---- */

static void context_destroy(object *self) {
    TFE_Context *ctx = (TFE_Context *)self;
    arena_free(&ctx->cache);
    TF_DeleteSession(ctx->session, NULL);
    TF_DeleteGraph(ctx->graph);
    pthread_key_delete(ctx->thread_policy);
    mem_free(ctx);
}

static const object_class context_class = {"eager context", context_destroy};

static tufa_status *context_new(const TFE_ContextOptions *options, TFE_Context **out) {
    REQUIRE(options, "the options are NULL");
    TFE_Context *ctx = mem_zalloc(sizeof *ctx);
    if (!ctx || pthread_key_create(&ctx->thread_policy, NULL)) {
        mem_free(ctx);
        return status_no_memory();
    }
    object_init(&ctx->base, &context_class);
    ctx->policy = options->policy;
    ctx->graph = TF_NewGraph();
    tufa_status *error =
        ctx->graph ? session_new(ctx->graph, &options->session, &ctx->session) : status_no_memory();
    if (error) object_release(ctx);
    else *out = ctx;
    return error;
}

TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status) {
    TFE_Context *ctx = NULL;
    compat_report(status, context_new(options, &ctx));
    return ctx;
}

void TFE_DeleteContext(TFE_Context *ctx) { object_release(ctx); }

void TFE_ContextClearCaches(TFE_Context *ctx) {
    pthread_mutex_lock(&ctx->graph->source->lock);
    arena_free(&ctx->cache);
    ctx->compiled = (map){0};
    pthread_mutex_unlock(&ctx->graph->source->lock);
}

/* What TensorFlow frees at the end of a step is counted here, and goes with its last handle. */
void TFE_ContextStartStep(TFE_Context *ctx) { (void)ctx; }
void TFE_ContextEndStep(TFE_Context *ctx) { (void)ctx; }

/* ---- Devices ---- */

TF_DeviceList *TFE_ContextListDevices(TFE_Context *ctx, TF_Status *status) {
    return TF_SessionListDevices(ctx->session, status);
}

static const TFE_ContextDevicePlacementPolicy policies[] = {
    TFE_DEVICE_PLACEMENT_EXPLICIT, TFE_DEVICE_PLACEMENT_WARN, TFE_DEVICE_PLACEMENT_SILENT,
    TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32};

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context *ctx,
                                                    TFE_ContextDevicePlacementPolicy policy) {
    if ((size_t)policy < COUNT_OF(policies))
        pthread_setspecific(ctx->thread_policy, &policies[policy]);
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context *ctx) {
    const TFE_ContextDevicePlacementPolicy *own = pthread_getspecific(ctx->thread_policy);
    return own ? *own : ctx->policy;
}

/* ---- Functions. Each stays until it is removed as often as it was added. ---- */

static tufa_status *add_function(TFE_Context *ctx, const TF_Function *f, mem_arena *scratch) {
    REQUIRE(f, "the function is NULL");
    mem_arena *arena = &ctx->graph->arena;
    str name = text_str(&f->name);
    int64_t *uses = map_get(&ctx->function_uses, name);
    if (!uses) {
        TRY_NEW(uses, arena, 1);
        TRY_ALLOC(name.data = arena_copy(arena, name.data, name.size));
        TRY(map_put(&ctx->function_uses, arena, name, uses));
    }
    wire_message message = wire_over(&tf__function__descriptor, text_str(&f->encoded));
    TRY(graph_add_functions(ctx->graph, (wire_messages){&message, 1, 1}, scratch));
    ++*uses;
    return NULL;
}

void TFE_ContextAddFunction(TFE_Context *ctx, TF_Function *function, TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(ctx->graph, add_function(ctx, function, scratch)));
}

void TFE_ContextAddFunctionDef(TFE_Context *ctx, const char *serialized_function_def, size_t size,
                               TF_Status *status) {
    TF_Function *function = TF_FunctionImportFunctionDef(serialized_function_def, size, status);
    if (function) TFE_ContextAddFunction(ctx, function, status);
    TF_DeleteFunction(function);
}

static tufa_status *remove_function(TFE_Context *ctx, const char *name) {
    int64_t *uses = map_get(&ctx->function_uses, str_of(name));
    REQUIRE(uses && *uses, "there is no function \"%s\" to remove", name);
    if (--*uses) return NULL;
    TF_Graph *graph = ctx->graph;
    map *by_name[] = {&graph->functions, &graph->signatures, &graph->source->functions,
                      &graph->source->ops};
    for (size_t i = 0; i < COUNT_OF(by_name); i++) map_clear(by_name[i], str_of(name));
    TFE_ContextClearCaches(ctx); /* any op may have called it */
    return NULL;
}

void TFE_ContextRemoveFunction(TFE_Context *ctx, const char *name, TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(ctx->graph, remove_function(ctx, name)));
}

unsigned char TFE_ContextHasFunction(TFE_Context *ctx, const char *name) {
    pthread_mutex_lock(&ctx->graph->source->lock);
    bool has = map_get(&ctx->graph->functions, str_of(name));
    pthread_mutex_unlock(&ctx->graph->source->lock);
    return has;
}
