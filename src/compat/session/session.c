/* A session's options and life. */
#include "compat/session/session.h"

#include <stdlib.h>

#include "base/file.h"
#include "compat/graph/import.h"

/* ---- Options ---- */

TF_SessionOptions *TF_NewSessionOptions(void) { return mem_zalloc(sizeof(TF_SessionOptions)); }
void TF_DeleteSessionOptions(TF_SessionOptions *options) { mem_free(options); }

void TF_SetTarget(TF_SessionOptions *options, const char *target) {
    options->has_target = target && target[0];
}

/* Ops run one at a time on all threads, so the count of threads within an op is the one to use. */
static tufa_status *read_config(TF_SessionOptions *options, str encoded, mem_arena *scratch) {
    Tf__Config *config;
    TRY(status_of_input(wire_decode(wire_over(&tf__config__descriptor, encoded), scratch, &config)),
        "Unparseable ConfigProto");
    options->threads = (int)int_clamp(config->intra_op_parallelism_threads, 0, LIMIT_THREADS);
    options->timeout_ns = session_timeout_ns(config->operation_timeout_in_ms);
    return NULL;
}

void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t size, TF_Status *status) {
    compat_report(status, WITH_SCRATCH(read_config(options, (str){proto, size}, scratch)));
}

static int default_threads(void) {
    const char *setting = getenv("TF_NUM_INTRAOP_THREADS");
    int64_t threads = 0;
    return setting && str_to_int(str_of(setting), &threads)
               ? (int)int_clamp(threads, 0, LIMIT_THREADS)
               : 0;
}

/* ---- Life ---- */

static tufa_status *open_session(TF_Graph *graph, const TF_SessionOptions *options,
                                 const char *path, import_options import, TF_Session **out) {
    TF_SessionOptions given = options ? *options : (TF_SessionOptions){0};
    if (given.has_target)
        return status_new(TUFA_NOT_FOUND,
                          "a session runs in this process, so its target must be empty");
    model_options settings = {.import = import,
                              .threads = given.threads ? given.threads : default_threads(),
                              .timeout_ns = given.timeout_ns};
    TF_Session *session;
    TRY_ALLOC(session = mem_alloc(sizeof *session));
    *session = (TF_Session){.graph = object_retain(graph), .lock = PTHREAD_MUTEX_INITIALIZER};
    tufa_status *error = model_load(path, &settings, &session->model);
    if (error) TF_DeleteSession(session, NULL);
    else *out = session;
    return error;
}

tufa_status *session_new(TF_Graph *graph, const TF_SessionOptions *options, TF_Session **out) {
    *out = NULL;
    REQUIRE(graph, "the graph is NULL");
    return open_session(graph, options, NULL, (import_options){.graph = graph->source}, out);
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
    TF_Session *session;
    compat_report(status, session_new(graph, options, &session));
    return session;
}

tufa_status *session_check_open(const TF_Session *session) {
    REQUIRE(session, "the session is NULL");
    return session->is_closed ? compat_error(TF_CANCELLED, "Session has been closed.") : NULL;
}

void TF_CloseSession(TF_Session *session, TF_Status *status) {
    if (session) session->is_closed = true;
    compat_report(status, NULL);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
    compat_report(status, NULL);
    if (!session) return;
    session_end_partial_runs(session);
    arena_free(&session->arena);
    object_release(session->model);
    object_release(session->graph);
    pthread_mutex_destroy(&session->lock);
    mem_free(session);
}

/* ---- From a SavedModel ---- */

typedef struct {
    import_keeper base;
    TF_Graph *graph;
    mem_arena *scratch;
    text *meta_graph; /* or NULL */
} keeper;

/* The file declares the ops that it uses, which gives types to those that tufa does not know. */
static tufa_status *learn_signatures(TF_Graph *graph, wire_message meta, mem_arena *scratch) {
    wire_messages ops = {0};
    TRY(wire_children(meta, "meta_info_def.stripped_op_list.op", scratch, &ops));
    LIST_EACH(op, &ops) {
        wire_message field;
        Tf__OpDef *declared;
        TRY(wire_child(*op, "name", &field));
        if (signature_exists(bytes_rest(&field.bytes))) continue;
        TRY(wire_decode(*op, &graph->arena, &declared));
        TRY(map_put(&graph->signatures, &graph->arena, str_of(declared->name), declared));
    }
    return NULL;
}

/* Shapes are inferred only if the program asks for one. */
static tufa_status *keep_graph(import_keeper *base, str encoded, source_graph **out) {
    keeper *k = (keeper *)base;
    wire_message meta = wire_over(&tf__meta_graph__descriptor, encoded), graph;
    TF_ImportGraphDefResults nothing = {0};
    if (k->meta_graph) text_append(k->meta_graph, encoded.data, encoded.size);
    TRY(learn_signatures(k->graph, meta, k->scratch));
    TRY(wire_child(meta, "graph_def", &graph));
    *out = k->graph->source;
    return graph_import(k->graph, bytes_rest(&graph.bytes), &(TF_ImportGraphDefOptions){0},
                        k->scratch, &nothing);
}

static tufa_status *find_saved_model(const char *folder, mem_arena *scratch) {
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    for (size_t i = 0; folder && i < COUNT_OF(names); i++) {
        const char *path;
        TRY_ALLOC(path = arena_printf(scratch, "%s/%s", folder, names[i]));
        if (file_kind_of(path) != FILE_ABSENT) return NULL;
    }
    return status_new(
        TUFA_NOT_FOUND,
        "Could not find SavedModel .pb or .pbtxt at supplied export directory path: %s",
        folder ? folder : "");
}

typedef struct {
    const TF_SessionOptions *options;
    const char *folder;
    const char *const *tags;
    int tag_count;
    TF_Buffer *meta_graph;
} load_request;

static tufa_status *load(TF_Graph *graph, const load_request *request, mem_arena *scratch,
                         TF_Session **out) {
    REQUIRE(!graph->operations.count, "Graph is non-empty.");
    TRY(find_saved_model(request->folder, scratch));
    const char *tags = "";
    for (int i = 0; i < request->tag_count; i++)
        TRY_ALLOC(tags = arena_printf(scratch, "%s%s%s", tags, i ? "," : "", request->tags[i]));
    text meta_graph = {0};
    keeper k = {{keep_graph}, graph, scratch, request->meta_graph ? &meta_graph : NULL};
    tufa_status *error = open_session(graph, request->options, request->folder,
                                      (import_options){.tags = tags, .keeper = &k.base}, out);
    if (!error && request->meta_graph) error = compat_buffer_take(request->meta_graph, &meta_graph);
    text_free(&meta_graph);
    if (!error) return NULL;
    TF_DeleteSession(*out, NULL);
    *out = NULL;
    graph_truncate(graph, 0);
    return error;
}

static tufa_status *load_checked(TF_Graph *graph, const TF_Buffer *run_options,
                                 const load_request *request, TF_Session **out) {
    REQUIRE(graph, "the graph is NULL");
    TRY(session_read_run_options(run_options, &(int64_t){0}));
    return GRAPH_LOCKED(graph, load(graph, request, scratch, out));
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph, TF_Status *status) {
    load_request request = {options, folder, tags, tag_count, meta_graph};
    TF_Session *session = NULL;
    compat_report(status, load_checked(graph, run_options, &request, &session));
    return session;
}
