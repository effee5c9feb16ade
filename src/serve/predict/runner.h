/* One way in which a signature is compiled, and what is known of its runs. */
#pragma once

#include "serve/predict/signature.h"

/* How a request departs from the signature as it is declared. */
typedef struct {
    bool *wanted; /* for each output; NULL for all */
    bool takes_any_shape;
} runner_variant;

typedef struct runner {
    mem_arena arena;
    signature *signature;
    runner_variant variant;
    tufa_entry *entry;
    size_t *result_of; /* for each output that is wanted, its place among the entry's */
    batching_input *rows; /* what the verdict took each input for */
    batching_verdict verdict;
    struct batcher *batcher; /* NULL unless requests are batched */
    _Atomic int64_t quick_bytes; /* inputs no larger have lately run quickly; -1 if none has */
    atomic_int doubts; /* raised by such inputs that were slow, and lowered by the rest */
    _Atomic(struct runner *) next;
} runner;

/* Sets the signature's first runner. */
tufa_status *runner_open_first(signature *sig);
void runner_free_all(runner *first);

/* NULL unless that variant is compiled already. It never waits. */
runner *runner_find(const signature *sig, runner_variant variant);

/* Compiles the variant, or past the limit on their number one that gives every output. */
tufa_status *runner_obtain(signature *sig, runner_variant variant, runner **out);

/* Of the elements, and of what strings point at. */
int64_t runner_bytes(const tufa_tensor *tensors, size_t count);

/* Whether a run will likely be short, and may be given up and begun again if it is not. */
static inline bool runner_is_quick(const runner *r, int64_t input_bytes) {
    return !r->verdict.has_state &&
           input_bytes <= atomic_load_explicit(&r->quick_bytes, memory_order_relaxed);
}

/* A counted object, since a batch's is shared. */
typedef struct {
    object base;
    tufa_result *result;
} run_outcome;

/* The inputs have their ports' own keys. The caller releases *out. A run that is
 * called off fails with TUFA_CANCELLED; but one with state goes on, lest it leave that half
 * changed. */
tufa_status *runner_run(runner *r, const tufa_tensor *inputs, size_t count, tooling_until until,
                        run_outcome **out);
