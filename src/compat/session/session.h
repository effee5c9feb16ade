/* A session is a model over a graph: its variables, its threads, and an entry for each way that it
 * has been run. Everything here is safe between threads. */
#pragma once

#include "compat/graph/graph.h"
#include "ops/io/files.h"
#include "runtime/entry.h"

struct TF_SessionOptions {
    int threads; /* 0 for every usable core */
    int64_t timeout_ns;
    bool has_target; /* another process */
};

struct TF_Session {
    TF_Graph *graph;
    model *model;
    atomic_bool is_closed;
    _Atomic uint64_t partial_run_count;

    pthread_mutex_t lock; /* of the rest */
    mem_arena arena;
    map entries;
    struct partial_run *partial_runs;
};

/* The options may be NULL. The caller frees *out with TF_DeleteSession. */
tufa_status *session_new(TF_Graph *graph, const TF_SessionOptions *options, TF_Session **out);

/* Fails once it has been closed. */
tufa_status *session_check_open(const TF_Session *session);

static inline int64_t session_timeout_ns(int64_t ms) {
    return int_clamp(ms, 0, INT32_MAX) * 1000000;
}

/* Of a RunOptions message, only the timeout counts. It sets *deadline if there is one. */
tufa_status *session_read_run_options(const TF_Buffer *options, int64_t *deadline);

/* Feeding a session_token to a node's CONTROL_EDGE says that the node has run already. */
typedef struct {
    const TF_Output *feeds, *fetches;
    const TF_Operation *const *targets;
    int feed_count, fetch_count, target_count;
} session_ends;

static inline tensor session_token(void) { return tensor_borrow(TUFA_BOOL, SHAPE_SCALAR, ""); }

/* Fails unless they are the graph's, and no tensor is fed twice. */
tufa_status *session_check_ends(const TF_Session *session, const session_ends *ends);

/* All zero is a run that the program has given nothing. */
typedef struct {
    file_grant grant; /* only `fed` need be set */
    int64_t deadline;
} session_terms;

/* As entry_run, but `in` may have any shapes. */
tufa_status *session_run(TF_Session *session, const session_ends *ends, session_terms terms,
                         tensor *in, tensor *out);

/* Calls a function like that on a program's tensors, if the session is open. */
typedef tufa_status *session_runner(TF_Session *session, void *context, const session_ends *ends,
                                    tensor *in, tensor *out);
tufa_status *session_run_tensors(TF_Session *session, session_runner *run, void *context,
                                 const session_ends *ends, TF_Tensor *const *in, TF_Tensor **out);

void session_end_partial_runs(TF_Session *session);

/* What the fetches and targets need. It stops at the outputs, or control edges, that pass a test.
 */
typedef struct {
    bool (*is_known)(const void *context, TF_Output output);
    const void *context;
    operation_list reached;
    output_list known; /* where it stopped, each once */
} session_walk;

tufa_status *session_reach(const session_ends *ends, mem_arena *arena, session_walk *walk);

/* Tells an output, or a control edge, from any other. */
static inline const void *session_key_of(TF_Output output) {
    return output.index == CONTROL_EDGE ? (const void *)output.oper : output_at(output);
}

/* The one device, which is the CPU. */
#define SESSION_DEVICE "/job:localhost/replica:0/task:0/device:CPU:0"
