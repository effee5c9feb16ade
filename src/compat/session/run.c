/* Running a session. It keeps an entry for each list of feeds, fetches and targets. */
#include "base/clock.h"
#include "compat/session/session.h"
#include "ops/interpret.h"
#include "passes/support/pointer_map.h"

enum { FEW_TENSORS = 8, FEW_WORDS = 64 }; /* which fit on the stack */

/* ---- Checks ---- */

static tufa_status *check_feed(const TF_Session *session, TF_Output feed, pointer_map *fed) {
    TRY(feed.index == CONTROL_EDGE ? graph_check_operation(session->graph, feed.oper)
                                   : graph_check_output(session->graph, feed));
    REQUIRE(!pointer_map_get(fed, session_key_of(feed)), "\"%s:%d\" is fed more than once",
            feed.oper->def->name, feed.index);
    return pointer_map_put(fed, session_key_of(feed), fed);
}

tufa_status *session_check_ends(const TF_Session *session, const session_ends *ends) {
    pointer_map fed = {0};
    tufa_status *error = NULL;
    for (int i = 0; i < ends->feed_count && !error; i++)
        error = check_feed(session, ends->feeds[i], &fed);
    arena_free(&fed.arena);
    for (int i = 0; i < ends->fetch_count && !error; i++)
        error = graph_check_output(session->graph, ends->fetches[i]);
    for (int i = 0; i < ends->target_count && !error; i++)
        error = graph_check_operation(session->graph, ends->targets[i]);
    TRY(error);
    REQUIRE(ends->fetch_count || ends->target_count,
            "Must specify at least one target to fetch or execute.");
    return NULL;
}

/* TensorFlow refuses this, though tufa's own runs may do it. */
static tufa_status *check_fetches_are_not_fed(const session_ends *ends) {
    for (int k = 0; k < ends->fetch_count; k++) {
        TF_Output fetch = ends->fetches[k];
        for (int i = 0; i < ends->feed_count && fetch.oper; i++)
            REQUIRE(ends->feeds[i].oper != fetch.oper || ends->feeds[i].index != fetch.index,
                    "%s:%d is both fed and fetched.", fetch.oper->def->name, fetch.index);
    }
    return NULL;
}

tufa_status *session_read_run_options(const TF_Buffer *options, int64_t *deadline) {
    enum { TIMEOUT_IN_MS = 2 };
    for (bytes_reader r = bytes_over(compat_buffer_bytes(options)); bytes_left(&r);) {
        bytes_field field;
        TRY(status_of_input(bytes_next_field(&r, &field)), "Unparseable RunOptions proto");
        if (field.number == TIMEOUT_IN_MS && field.type == WIRE_VARINT && (int64_t)field.scalar > 0)
            *deadline = clock_now() + session_timeout_ns((int64_t)field.scalar);
    }
    return NULL;
}

/* ---- Entries ---- */

/* Feeds are not held to their declared shapes. One that departs from its own, or has none, gets an
 * entry for every tensor of its rank. */
static bool is_as_declared(TF_Output feed, const tensor *value) {
    const tensor_shape *declared = feed.oper ? feed.oper->declared : NULL;
    return declared && declared->rank == value->shape.rank &&
           shape_compatible(declared, &value->shape);
}

static tufa_status *name_port(TF_Output output, mem_arena *arena, import_port *out) {
    TRY(output_name(output, arena, &out->tensor));
    out->key = out->tensor;
    return NULL;
}

static tufa_status *feed_port(TF_Output feed, const tensor *value, mem_arena *arena,
                              import_port *out) {
    TRY(name_port(feed, arena, out));
    tufa_dtype wanted =
        feed.index == CONTROL_EDGE || !feed.oper->signature ? value->dtype : output_dtype(feed);
    REQUIRE(value->dtype == wanted, "\"%s\" takes %s, but is fed %s", out->tensor,
            dtype_name(wanted), dtype_name(value->dtype));
    out->dtype = wanted;
    if (!is_as_declared(feed, value)) return shape_of_rank(value->shape.rank, &out->shape);
    out->shape = *feed.oper->declared;
    return NULL;
}

static tufa_status *refuse_unfed(const model *m, const import_entry *ends, mem_arena *scratch) {
    import_ports unfed;
    TRY(import_unfed(m->source, ends, scratch, &unfed));
    REQUIRE(!unfed.count,
            "You must feed a value for placeholder tensor '%.*s' with dtype %s and shape %s",
            STR_ARGS(source_parse_name(unfed.items->tensor).node), dtype_name(unfed.items->dtype),
            SHAPE_TEXT(&unfed.items->shape));
    return NULL;
}

static tufa_status *open_entry(TF_Session *session, const session_ends *ends, const tensor *in,
                               mem_arena *arena, entry **out) {
    import_port *inputs, *outputs;
    const char **targets;
    TRY(session_check_ends(session, ends));
    TRY_NEW(inputs, arena, ends->feed_count);
    TRY_NEW(outputs, arena, ends->fetch_count);
    TRY_NEW(targets, arena, ends->target_count);
    for (int i = 0; i < ends->feed_count; i++)
        TRY(feed_port(ends->feeds[i], &in[i], arena, &inputs[i]));
    for (int i = 0; i < ends->fetch_count; i++)
        TRY(name_port(ends->fetches[i], arena, &outputs[i]));
    for (int i = 0; i < ends->target_count; i++) targets[i] = ends->targets[i]->node->name;
    import_entry named = {.name = "run",
                          .inputs = {inputs, ends->feed_count},
                          .outputs = {outputs, ends->fetch_count},
                          .targets = targets,
                          .target_count = ends->target_count};
    TRY(GRAPH_LOCKED(session->graph, refuse_unfed(session->model, &named, scratch)));
    return entry_open_ends(session->model, &named, arena, out);
}

/* Called with the lock held. If another thread has made the same entry meanwhile, both stay. */
static tufa_status *remember(TF_Session *session, str key, entry *e) {
    TRY(arena_adopt(&session->arena, e));
    TRY_ALLOC(key.data = arena_copy(&session->arena, key.data, key.size));
    return map_put(&session->entries, &session->arena, key, e);
}

static tufa_status *entry_with_key(TF_Session *session, str key, const session_ends *ends,
                                   const tensor *in, entry **out) {
    pthread_mutex_lock(&session->lock);
    *out = map_get(&session->entries, key);
    pthread_mutex_unlock(&session->lock);
    if (*out) return NULL;
    TRY(WITH_SCRATCH(open_entry(session, ends, in, scratch, out)));
    pthread_mutex_lock(&session->lock);
    tufa_status *error = remember(session, key, *out);
    pthread_mutex_unlock(&session->lock);
    return error;
}

static void write_key(const session_ends *ends, const tensor *in, uint64_t *key) {
    *key++ = (uint64_t)ends->feed_count << 32 | (uint32_t)ends->fetch_count;
    for (int i = 0; i < ends->feed_count; i++) {
        TF_Output feed = ends->feeds[i];
        unsigned form = is_as_declared(feed, &in[i]) ? 0 : 1 + (unsigned)in[i].shape.rank;
        *key++ = (uintptr_t)feed.oper;
        *key++ = (uint64_t)feed.index << 32 | in[i].dtype << 8 | form;
    }
    for (int i = 0; i < ends->fetch_count; i++) {
        *key++ = (uintptr_t)ends->fetches[i].oper;
        *key++ = (uint64_t)ends->fetches[i].index;
    }
    for (int i = 0; i < ends->target_count; i++) *key++ = (uintptr_t)ends->targets[i];
}

/* The session keeps *out for as long as it lives. */
static tufa_status *find_entry(TF_Session *session, const session_ends *ends, const tensor *in,
                               entry **out) {
    size_t words =
        1 + 2 * ((size_t)ends->feed_count + (size_t)ends->fetch_count) + (size_t)ends->target_count;
    uint64_t few[FEW_WORDS], *key = words <= FEW_WORDS ? few : mem_alloc(words * sizeof *key);
    TRY_ALLOC(key);
    write_key(ends, in, key);
    tufa_status *error =
        entry_with_key(session, (str){(char *)key, words * sizeof *key}, ends, in, out);
    if (key != few) mem_free(key);
    return error;
}

/* ---- Runs ---- */

/* A node that the program built, unless a model had a part in a string that may be its path. */
static bool is_own(const void *graph, const char *node) {
    static const char not_paths[] = "contents tensor_names shape_and_slices";
    const TF_Operation *op = TF_GraphOperationByName((TF_Graph *)graph, node);
    if (!op || op->is_loaded) return false;
    for (size_t i = 0; i < op->signature->n_input_arg && i < (size_t)op->input_count; i++) {
        const Tf__Argument *arg = op->signature->input_arg[i];
        if ((int)arg->type == TF_STRING && !arg->is_ref && op->inputs[i].oper->follows_loaded &&
            str_find_word(not_paths, str_of(arg->name)) < 0)
            return false;
    }
    return true;
}

tufa_status *session_run(TF_Session *session, const session_ends *ends, session_terms terms,
                         tensor *in, tensor *out) {
    entry *e = NULL;
    terms.grant.is_own = is_own, terms.grant.context = session->graph;
    tufa_status *error = find_entry(session, ends, in, &e);
    if (!error) return entry_run_under(e, (run_terms){&terms.grant, terms.deadline, NULL}, in, out);
    op_release_all(in, ends->feed_count);
    return error;
}

static tufa_status *lend_all(TF_Tensor *const *given, int count, tensor *in) {
    for (int i = 0; i < count; i++) {
        tufa_status *error = compat_tensor_lend(given[i], &in[i]);
        if (error) op_release_all(in, i);
        TRY(error, "input %d", i);
    }
    return NULL;
}

static tufa_status *give_all(tensor *results, int count, TF_Tensor **out) {
    tufa_status *error = NULL;
    for (int i = 0; i < count && !error; i++) error = compat_tensor_give(&results[i], &out[i]);
    if (!error) return NULL;
    op_release_all(results, count);
    for (int i = 0; i < count; i++) TF_DeleteTensor(out[i]), out[i] = NULL;
    return error;
}

tufa_status *session_run_tensors(TF_Session *session, session_runner *run, void *context,
                                 const session_ends *ends, TF_Tensor *const *in, TF_Tensor **out) {
    REQUIRE(ends->feed_count >= 0 && ends->fetch_count >= 0 && ends->target_count >= 0,
            "a count is negative");
    for (int i = 0; i < ends->fetch_count; i++) out[i] = NULL;
    TRY(session_check_open(session));
    size_t count = (size_t)ends->feed_count + (size_t)ends->fetch_count;
    tensor few[FEW_TENSORS],
        *values = count <= FEW_TENSORS ? few : mem_alloc(count * sizeof *values);
    TRY_ALLOC(values);
    tufa_status *error = lend_all(in, ends->feed_count, values);
    if (!error) error = run(session, context, ends, values, values + ends->feed_count);
    if (!error) error = give_all(values + ends->feed_count, ends->fetch_count, out);
    if (values != few) mem_free(values);
    return error;
}

typedef struct {
    const TF_Buffer *options, *metadata;
} run_extras;

static tufa_status *find_terms(const run_extras *extras, const session_ends *ends, const tensor *in,
                               mem_arena *arena, session_terms *out) {
    TRY(session_read_run_options(extras->options, &out->deadline));
    REQUIRE(!extras->metadata || !extras->metadata->data,
            "Passing non-empty run_metadata is invalid.");
    TRY(check_fetches_are_not_fed(ends));
    return file_grant_feeds(&out->grant, in, ends->feed_count, arena);
}

static tufa_status *run_whole(TF_Session *session, void *extras, const session_ends *ends,
                              tensor *in, tensor *out) {
    mem_arena scratch = {0};
    session_terms terms = {0};
    tufa_status *error = find_terms(extras, ends, in, &scratch, &terms);
    if (error) op_release_all(in, ends->feed_count);
    else error = session_run(session, ends, terms, in, out);
    arena_free(&scratch);
    return error;
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *feeds,
                   TF_Tensor *const *in, int feed_count, const TF_Output *fetches, TF_Tensor **out,
                   int fetch_count, const TF_Operation *const *targets, int target_count,
                   TF_Buffer *run_metadata, TF_Status *status) {
    session_ends ends = {feeds, fetches, targets, feed_count, fetch_count, target_count};
    compat_report(status,
                  session_run_tensors(session, run_whole, &(run_extras){run_options, run_metadata},
                                      &ends, in, out));
}

void TF_ExtendSession(TF_Session *session, TF_Status *status) {
    compat_report(status, session_check_open(session)); /* it sees the graph as that grows */
}
