/* Partial runs. Each step is a whole run, which is fed what the earlier ones were, and what their
 * stateful ops gave. So those run only once, though pure ops may run again. */
#include "compat/session/session.h"
#include "ops/interpret.h"
#include "passes/support/pointer_map.h"

/* A tensor of the run, or the fact that a node has run. */
typedef struct {
    tensor value; /* once it is known */
    bool awaits_feed, awaits_fetch;
} slot;

typedef struct partial_run {
    struct partial_run *next;
    char *handle;
    pointer_map slots; /* its arena holds everything */
    session_terms terms;
    const TF_Operation **targets;
    int target_count, awaited;
} partial_run;

static void partial_free(partial_run *run) {
    if (run) arena_free(&run->slots.arena);
    mem_free(run);
}

void session_end_partial_runs(TF_Session *session) {
    for (partial_run *run; (run = session->partial_runs); partial_free(run))
        session->partial_runs = run->next;
}

/* A run is out of the session's list while a step of it is under way. */
static void put_back(TF_Session *session, partial_run *run) {
    pthread_mutex_lock(&session->lock);
    run->next = session->partial_runs;
    session->partial_runs = run;
    pthread_mutex_unlock(&session->lock);
}

static partial_run *take_out(TF_Session *session, const char *handle) {
    pthread_mutex_lock(&session->lock);
    partial_run **link = &session->partial_runs;
    while (*link && strcmp((*link)->handle, handle)) link = &(*link)->next;
    partial_run *run = *link;
    if (run) *link = run->next;
    pthread_mutex_unlock(&session->lock);
    return run;
}

static tufa_status *slot_of(partial_run *run, TF_Output output, slot **out) {
    if ((*out = pointer_map_get(&run->slots, session_key_of(output)))) return NULL;
    TRY_NEW(*out, &run->slots.arena, 1);
    return pointer_map_put(&run->slots, session_key_of(output), *out);
}

static tufa_status *keep(partial_run *run, TF_Output output, const tensor *value) {
    slot *s;
    TRY(slot_of(run, output, &s));
    TRY(tensor_keep(NULL, value, &s->value));
    tufa_status *error = arena_adopt(&run->slots.arena, s->value.owner);
    if (error) s->value = (tensor){0};
    return error;
}

/* ---- Setting up ---- */

static tufa_status *set_up(TF_Session *session, const session_ends *ends, partial_run *run,
                           const char **handle) {
    mem_arena *arena = &run->slots.arena;
    slot *s;
    TRY(session_check_open(session));
    TRY(session_check_ends(session, ends));
    for (int i = 0; i < ends->feed_count; i++, run->awaited++) {
        TRY(slot_of(run, ends->feeds[i], &s));
        s->awaits_feed = true;
    }
    for (int i = 0; i < ends->fetch_count; i++) {
        TRY(slot_of(run, ends->fetches[i], &s));
        run->awaited += !s->awaits_fetch;
        s->awaits_fetch = true;
    }
    run->target_count = (int)int_max(ends->target_count, 0);
    TRY_ALLOC(run->targets = arena_copy(arena, ends->targets,
                                        (size_t)run->target_count * sizeof *ends->targets));
    TRY_ALLOC(run->handle = arena_printf(arena, "partial run %" PRIu64,
                                         (uint64_t)++session->partial_run_count));
    char *copy;
    TRY_ALLOC(*handle = copy = mem_alloc(strlen(run->handle) + 1));
    memcpy(copy, run->handle, strlen(run->handle) + 1);
    return NULL;
}

void TF_SessionPRunSetup(TF_Session *session, const TF_Output *feeds, int feed_count,
                         const TF_Output *fetches, int fetch_count,
                         const TF_Operation *const *targets, int target_count, const char **handle,
                         TF_Status *status) {
    session_ends ends = {feeds, fetches, targets, feed_count, fetch_count, target_count};
    partial_run *run = mem_zalloc(sizeof *run);
    *handle = NULL;
    if (compat_report(status, run ? set_up(session, &ends, run, handle) : status_no_memory()) &&
        run)
        put_back(session, run);
    else partial_free(run);
}

void TF_DeletePRunHandle(const char *handle) { mem_free((char *)handle); }

/* ---- Steps ---- */

static bool is_settled(const void *context, TF_Output output) {
    if (output.index == CONTROL_EDGE && output.oper->node->op->role == ROLE_PLACEHOLDER)
        output.index = 0;
    const slot *s = pointer_map_get(&((const partial_run *)context)->slots, session_key_of(output));
    return s && (s->value.dtype || s->awaits_feed);
}

/* A variable is its own memory, and what lies in a branch or a loop cannot be fetched. */
static bool must_not_repeat(const TF_Operation *op) {
    const op_def *def = op->node->op->def;
    bool is_variable = !op->input_count && op->output_count &&
                       op->outputs->dtype != dtype_referred_to(op->outputs->dtype);
    return def && (def->traits & OP_EFFECTS || def->regions) && !is_variable && !op->follows_switch;
}

static tufa_status *gather_known(partial_run *run, output_list known, mem_arena *scratch,
                                 tensor **out) {
    TRY_NEW(*out, scratch, known.count);
    for (size_t i = 0; i < known.count; i++) {
        TF_Output *output = &known.items[i];
        slot *s;
        TRY(slot_of(run, *output, &s));
        bool is_control = output->index == CONTROL_EDGE;
        REQUIRE(is_control || s->value.dtype, "\"%s:%d\" is needed, and has not been fed yet",
                output->oper->def->name, output->index);
        (*out)[i] = is_control ? session_token() : s->value;
        (*out)[i].owner = NULL;
    }
    return NULL;
}

static tufa_status *keep_effects(partial_run *run, const session_walk *walk, output_list fetches,
                                 const tensor *values, size_t first) {
    tensor token = session_token();
    for (size_t i = first; i < fetches.count; i++) TRY(keep(run, fetches.items[i], &values[i]));
    LIST_EACH(op, &walk->reached)
        if (must_not_repeat(*op)) TRY(keep(run, (TF_Output){*op, CONTROL_EDGE}, &token));
    return NULL;
}

static tufa_status *compute(TF_Session *session, partial_run *run, session_ends ends,
                            mem_arena *scratch, tensor *out) {
    session_walk walk = {.is_known = is_settled, .context = run};
    output_list fetches = {0};
    tensor *in, *values;
    TRY(session_reach(&ends, scratch, &walk));
    TRY(gather_known(run, walk.known, scratch, &in));
    for (int i = 0; i < ends.fetch_count; i++) TRY(LIST_PUSH(scratch, &fetches, ends.fetches[i]));
    const size_t wanted = fetches.count;
    LIST_EACH(op, &walk.reached)
        for (int i = 0; must_not_repeat(*op) && i < (*op)->output_count; i++)
            if (!is_settled(run, (TF_Output){*op, i}))
                TRY(LIST_PUSH(scratch, &fetches, (TF_Output){*op, i}));
    TRY_NEW(values, scratch, fetches.count);
    ends.feeds = walk.known.items, ends.feed_count = (int)walk.known.count;
    ends.fetches = fetches.items, ends.fetch_count = (int)fetches.count;
    TRY(session_run(session, &ends, run->terms, in, values));
    tufa_status *error = keep_effects(run, &walk, fetches, values, wanted);
    for (size_t i = 0; i < wanted && !error; i++) out[i] = tensor_move(&values[i]);
    op_release_all(values, ends.fetch_count);
    return error;
}

static tufa_status *check_awaited(const TF_Session *session, partial_run *run,
                                  const TF_Output *outputs, int count, bool as_feeds) {
    for (int i = 0; i < count; i++) {
        slot *s;
        TRY(graph_check_output(session->graph, outputs[i]));
        TRY(slot_of(run, outputs[i], &s));
        REQUIRE(as_feeds ? s->awaits_feed : s->awaits_fetch,
                "\"%s:%d\" was not named at the setup, or has been %s already",
                outputs[i].oper->def->name, outputs[i].index, as_feeds ? "fed" : "fetched");
    }
    return NULL;
}

static void tick_off(partial_run *run, const TF_Output *outputs, int count, bool as_feeds) {
    for (int i = 0; i < count; i++) {
        slot *s = pointer_map_get(&run->slots, session_key_of(outputs[i]));
        bool *awaits = as_feeds ? &s->awaits_feed : &s->awaits_fetch;
        run->awaited -= *awaits;
        *awaits = false;
    }
}

/* The targets of the setup run with the last step. One that fails may be tried again. */
static tufa_status *step(TF_Session *session, partial_run *run, session_ends ends, const tensor *in,
                         tensor *out) {
    REQUIRE(run, "there is no such partial run; it may have ended");
    TRY(check_awaited(session, run, ends.feeds, ends.feed_count, true));
    TRY(check_awaited(session, run, ends.fetches, ends.fetch_count, false));
    tufa_status *error =
        file_grant_feeds(&run->terms.grant, in, ends.feed_count, &run->slots.arena);
    for (int i = 0; i < ends.feed_count && !error; i++) error = keep(run, ends.feeds[i], &in[i]);
    bool is_last = run->awaited <= ends.feed_count + ends.fetch_count;
    ends.targets = run->targets, ends.target_count = is_last ? run->target_count : 0;
    if (!error && (ends.fetch_count || ends.target_count))
        error = WITH_SCRATCH(compute(session, run, ends, scratch, out));
    for (int i = 0; i < ends.feed_count && error; i++)
        ((slot *)pointer_map_get(&run->slots, session_key_of(ends.feeds[i])))->value = (tensor){0};
    TRY(error);
    tick_off(run, ends.feeds, ends.feed_count, true);
    tick_off(run, ends.fetches, ends.fetch_count, false);
    return NULL;
}

static tufa_status *run_step(TF_Session *session, void *handle, const session_ends *ends,
                             tensor *in, tensor *out) {
    partial_run *run = handle ? take_out(session, handle) : NULL;
    tufa_status *error = step(session, run, *ends, in, out);
    op_release_all(in, ends->feed_count);
    if (run && run->awaited) put_back(session, run);
    else partial_free(run);
    return error;
}

void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *feeds,
                    TF_Tensor *const *in, int feed_count, const TF_Output *fetches, TF_Tensor **out,
                    int fetch_count, const TF_Operation *const *targets, int target_count,
                    TF_Status *status) {
    session_ends ends = {feeds, fetches, targets, feed_count, fetch_count, target_count};
    compat_report(status, session_run_tensors(session, run_step, (void *)handle, &ends, in, out));
}
