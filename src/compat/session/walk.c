/* What a run needs of a graph; and with that, whether a tensor is a constant. */
#include "compat/session/session.h"
#include "passes/support/pointer_map.h"

static tufa_status *visit(session_walk *walk, TF_Output output, pointer_map *seen,
                          mem_arena *arena) {
    bool is_known = walk->is_known(walk->context, output);
    const void *key = is_known ? session_key_of(output) : &output.oper->def;
    if (pointer_map_get(seen, key)) return NULL;
    TRY(pointer_map_put(seen, key, key));
    return is_known ? LIST_PUSH(arena, &walk->known, output)
                    : LIST_PUSH(arena, &walk->reached, output.oper);
}

/* The list of what is reached is also the queue of work. */
static tufa_status *visit_all(const session_ends *ends, session_walk *walk, pointer_map *seen,
                              mem_arena *arena) {
    for (int i = 0; i < ends->fetch_count; i++) TRY(visit(walk, ends->fetches[i], seen, arena));
    for (int i = 0; i < ends->target_count; i++)
        TRY(visit(walk, (TF_Output){(TF_Operation *)ends->targets[i], CONTROL_EDGE}, seen, arena));
    for (size_t next = 0; next < walk->reached.count; next++) {
        const TF_Operation *op = walk->reached.items[next];
        for (int i = 0; i < op->input_count; i++) TRY(visit(walk, op->inputs[i], seen, arena));
        LIST_EACH(from, &op->control_inputs)
            TRY(visit(walk, (TF_Output){*from, CONTROL_EDGE}, seen, arena));
    }
    return NULL;
}

tufa_status *session_reach(const session_ends *ends, mem_arena *arena, session_walk *walk) {
    pointer_map seen = {0};
    tufa_status *error = visit_all(ends, walk, &seen, arena);
    arena_free(&seen.arena);
    return error;
}

/* ---- Constants ---- */

/* Inference knows the values of constants, and of arithmetic on known shapes. */
static bool has_value(const void *context, TF_Output output) {
    (void)context;
    return output.index == CONTROL_EDGE || output_at(output)->type.value;
}

static bool is_pure(const TF_Operation *op) {
    const op_def *def = op->node->op->def;
    return def && !def->regions && !(def->traits & OP_EFFECTS) && !op->declared;
}

static tufa_status *run_once(TF_Graph *graph, const session_ends *ends, tensor *in,
                             TF_Tensor **out) {
    TF_Session *session;
    tensor value;
    TRY(session_new(graph, &(TF_SessionOptions){.threads = 1}, &session));
    tufa_status *error = session_run(session, ends, (session_terms){0}, in, &value);
    if (!error) error = compat_tensor_give(&value, out);
    TF_DeleteSession(session, NULL);
    return status_unless_harmless(error); /* what fails is no constant */
}

static tufa_status *evaluate(TF_Graph *graph, TF_Output output, mem_arena *scratch,
                             TF_Tensor **out) {
    session_ends ends = {.fetches = &output, .fetch_count = 1};
    session_walk walk = {.is_known = has_value};
    tensor *in;
    TRY(graph_check_output(graph, output));
    TRY(graph_infer(graph, SIZE_MAX));
    TRY(session_reach(&ends, scratch, &walk));
    LIST_EACH(op, &walk.reached)
        if (!is_pure(*op)) return NULL;
    TRY_NEW(in, scratch, walk.known.count);
    LIST_EACH(known, &walk.known) {
        tensor value =
            known->index == CONTROL_EDGE ? session_token() : *output_at(*known)->type.value;
        value.owner = NULL; /* the graph outlasts the run */
        in[ends.feed_count++] = value;
    }
    ends.feeds = walk.known.items;
    return run_once(graph, &ends, in, out);
}

unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output, TF_Tensor **out,
                                     TF_Status *status) {
    *out = NULL;
    compat_report(status, GRAPH_LOCKED(graph, evaluate(graph, output, scratch, out)));
    return *out != NULL;
}
