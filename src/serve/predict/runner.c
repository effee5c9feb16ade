#include "serve/predict/runner.h"

#include "base/clock.h"
#include "base/limits.h"
#include "serve/predict/batcher.h"

enum { QUICK_RUN_NS = 1000000 }; /* short enough for an I/O thread */

/* ---- Compiling ---- */

/* The own keys of some ports, once each, in a list that ends with NULL; and each port's place. */
static tufa_status *list_keys(const ports *p, const bool *wanted, mem_arena *arena,
                              const char ***keys, size_t **places) {
    map listed = {0};
    TRY_NEW(*keys, arena, p->count + 1);
    TRY_NEW(*places, arena, p->count);
    for (size_t i = 0; i < p->count; i++) {
        if (wanted && !wanted[i]) continue;
        const char *key = p->items[i].own.key, **slot = map_get(&listed, str_of(key));
        if (!slot) TRY(map_put(&listed, arena, str_of(key), slot = *keys + listed.count));
        *slot = key, (*places)[i] = (size_t)(slot - *keys);
    }
    return NULL;
}

static tufa_status *open_entry(runner *r) {
    const signature *sig = r->signature;
    const char **feeds, **fetches;
    TRY(list_keys(&sig->inputs, NULL, &r->arena, &feeds, &(size_t *){0}));
    TRY(list_keys(&sig->outputs, r->variant.wanted, &r->arena, &fetches, &r->result_of));
    if (!r->variant.wanted && !sig->is_renamed) feeds = fetches = NULL;
    return (r->variant.takes_any_shape ? tooling_entry_open_any_shape : tufa_entry_open_tensors)(
        sig->servable->model, sig->own_name, feeds, fetches, &r->entry);
}

/* An input has rows if its first dimension is open. Serialized examples often declare no rank. */
static batching_input as_batched(const tooling_port *input) {
    if (input->declared.rank == RANK_UNKNOWN && input->dtype == TUFA_STRING)
        return (batching_input){SHAPE(DIM_UNKNOWN), true};
    batching_input taken = {input->declared,
                            input->declared.rank > 0 && !dim_is_known(input->accepted.dims[0])};
    if (taken.has_rows) taken.shape.dims[0] = DIM_UNKNOWN;
    return taken;
}

static tufa_status *analyse(runner *r) {
    const ports *inputs = &r->signature->inputs;
    r->verdict = (batching_verdict){.obstacle = "it needs inputs that the signature lacks",
                                    .has_state = true};
    if (tufa_entry_signature(r->entry)->input_count != inputs->count) return NULL;
    bool has_rows = false;
    TRY_NEW(r->rows, &r->arena, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        r->rows[i] = r->variant.takes_any_shape ? (batching_input){SHAPE_UNKNOWN, false}
                                                : as_batched(&inputs->items[i].own);
        has_rows |= r->rows[i].has_rows;
    }
    TRY(tooling_analyse_rows(r->entry, r->rows, &r->arena, &r->verdict));
    if (!has_rows) r->verdict.obstacle = "no input has an open first dimension";
    return NULL;
}

static tufa_status *build(runner *r) {
    const signature *sig = r->signature;
    if (r->variant.wanted)
        TRY_ALLOC(r->variant.wanted = arena_copy(&r->arena, r->variant.wanted, sig->outputs.count));
    TRY(open_entry(r));
    TRY(analyse(r));
    return sig->servable->options.batching && !r->verdict.obstacle ? batcher_new(r, &r->batcher)
                                                                   : NULL;
}

static tufa_status *runner_new(signature *sig, runner_variant variant, runner **out) {
    runner *r;
    TRY_ALLOC(r = mem_zalloc(sizeof *r));
    r->signature = sig, r->variant = variant, r->quick_bytes = -1;
    tufa_status *error = build(r);
    if (error) runner_free_all(r);
    else *out = r;
    return error;
}

tufa_status *runner_open_first(signature *sig) {
    return runner_new(sig, (runner_variant){0}, &sig->runners);
}

void runner_free_all(runner *first) {
    for (runner *r = first, *next; r; r = next) {
        next = r->next;
        tufa_entry_free(r->entry);
        arena_free(&r->arena);
        mem_free(r);
    }
}

runner *runner_find(const signature *sig, runner_variant variant) {
    for (runner *r = sig->runners; r; r = r->next) {
        const bool *own = r->variant.wanted;
        if (r->variant.takes_any_shape == variant.takes_any_shape &&
            (own && variant.wanted ? !memcmp(own, variant.wanted, sig->outputs.count)
                                   : own == variant.wanted))
            return r;
    }
    return NULL;
}

static tufa_status *append(signature *sig, runner_variant variant, runner **out) {
    runner *last = sig->runners;
    int count = 1;
    for (; last->next; last = last->next) count++;
    if (count >= LIMIT_VARIANTS && !runner_find(sig, variant)) variant.wanted = NULL;
    if ((*out = runner_find(sig, variant))) return NULL;
    TRY(runner_new(sig, variant, out));
    last->next = *out;
    return NULL;
}

tufa_status *runner_obtain(signature *sig, runner_variant variant, runner **out) {
    pthread_mutex_lock(&sig->lock);
    tufa_status *error = append(sig, variant, out);
    pthread_mutex_unlock(&sig->lock);
    return error;
}

/* ---- Running ---- */

int64_t runner_bytes(const tufa_tensor *tensors, size_t count) {
    int64_t bytes = 0;
    for (const tufa_tensor *t = tensors; t < tensors + count; t++) {
        int64_t elements = t->dtype != TUFA_NO_DTYPE;
        for (int i = 0; i < t->rank; i++) elements *= t->shape[i];
        bytes += elements * (int64_t)dtype_size(t->dtype);
        for (int64_t i = 0; t->dtype == TUFA_STRING && i < elements; i++)
            bytes += (int64_t)((const str *)t->data)[i].size;
    }
    return bytes;
}

/* One slow run proves little, since the thread may have been kept waiting; one in five does.
 * Threads that race here lose only a little of what they learnt. */
static void learn(runner *r, int64_t input_bytes, bool was_quick) {
    enum { SLOW_RUN = 4, TOO_SLOW = 3 * SLOW_RUN };
    const int doubts = r->doubts;
    if (input_bytes > r->quick_bytes) {
        if (was_quick) r->quick_bytes = input_bytes;
    } else if (was_quick) {
        if (doubts) r->doubts = doubts - 1;
    } else {
        r->doubts = (int)int_min(doubts + SLOW_RUN, TOO_SLOW);
        if (doubts + SLOW_RUN >= TOO_SLOW) r->quick_bytes = input_bytes - 1;
    }
}

static void outcome_destroy(object *self) {
    tufa_result_free(((run_outcome *)self)->result);
    mem_free(self);
}

static const object_class outcome_class = {"outcome", outcome_destroy};

tufa_status *runner_run(runner *r, const tufa_tensor *inputs, size_t count, tooling_until until,
                        run_outcome **out) {
    const int64_t start = clock_now();
    if (start > until.deadline)
        return status_new(TUFA_DEADLINE_EXCEEDED,
                          "The request's time ran out before it could run.");
    if (r->verdict.has_state) until.is_called_off = NULL;
    TRY_ALLOC(*out = mem_alloc(sizeof **out));
    object_init(&(*out)->base, &outcome_class);
    tufa_status *error = tooling_run_until(r->entry, inputs, count, until, &(*out)->result);
    const int64_t end = clock_now();
    const bool was_quick = end - start < QUICK_RUN_NS;
    if (!error || !was_quick) learn(r, runner_bytes(inputs, count), was_quick);
    if (!error) return NULL;
    object_release(*out);
    *out = NULL;
    const bool is_early = tufa_status_code(error) == TUFA_DEADLINE_EXCEEDED && end < until.deadline;
    return is_early ? code_change(error, TUFA_CANCELLED) : error;
}
