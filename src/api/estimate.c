/* Estimating a model's memory by rehearsing it: it is loaded, compiled and run as usual, under a
 * budget that counts large weights and arenas without their being read or written. */
#include "api/handles.h"
#include "api/tooling.h"
#include "base/clock.h"
#include "base/rehearsal.h"
#include "base/size.h"
#include "ops/improvise.h"
#include "ops/interpret.h"
#include "runtime/device.h"

#define LONGEST_SETUP_NS (LIMIT_REQUEST_SECONDS * SECOND)
#define LONGEST_RUN_NS INT64_C(2000000000) /* a loop may never end on made-up values */

typedef struct {
    mem_budget *budget;
    tufa_model *model;
    int64_t batch;
    mem_arena *arena;
    LIST(tufa_entry *) entries;
    int64_t message_bytes; /* of the last run's inputs and outputs */
    tooling_estimate *estimate;
} rehearsal;

static tufa_status *make_up(const rehearsal *r, const import_port *port, int64_t batch,
                            tensor *out) {
    if (port->value) {
        *out = tensor_share(port->value);
        return NULL;
    }
    r->estimate->is_guess |= port->shape.rank == RANK_UNKNOWN;
    for (int i = 1; i < port->shape.rank; i++)
        r->estimate->is_guess |= !dim_is_known(port->shape.dims[i]);
    return improvise_tensor(r->budget, port->dtype, port->shape, batch, out);
}

static int64_t bytes_of(const tensor *tensors, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += tensors[i].owner ? (int64_t)tensor_bytes(&tensors[i]) : 0;
    return bytes;
}

static tufa_status *run_once(rehearsal *r, entry *e, int64_t batch) {
    tensor *in, *kept, *out;
    TRY_NEW(in, r->arena, e->inputs.count);
    TRY_NEW(kept, r->arena, e->inputs.count);
    TRY_NEW(out, r->arena, e->outputs.count);
    tufa_status *error = NULL;
    for (int i = 0; i < e->inputs.count && !error; i++)
        error = make_up(r, &e->inputs.items[i], batch, &kept[i]);
    for (int i = 0; i < e->inputs.count && !error; i++) in[i] = tensor_share(&kept[i]);
    e->model->options.timeout_ns = LONGEST_RUN_NS;
    if (!error) error = entry_run(e, in, out);
    e->model->options.timeout_ns = LONGEST_SETUP_NS;
    r->message_bytes =
        bytes_of(kept, e->inputs.count) + (error ? 0 : bytes_of(out, e->outputs.count));
    if (!error) op_release_all(out, e->outputs.count);
    op_release_all(kept, e->inputs.count);
    return error;
}

/* Made-up inputs may fail in many ways that real ones would not; a file out of bounds is not one.
 */
static tufa_status *run_leniently(rehearsal *r, entry *e, int64_t batch) {
    tufa_status *error = run_once(r, e, batch);
    if (!error || tufa_status_code(error) == TUFA_PERMISSION_DENIED) return error;
    r->estimate->is_guess = true;
    tufa_status_free(error);
    return NULL;
}

/* The first runs make plans and pack weights, which may be in other layouts for a batch of one. */
static tufa_status *rehearse_entry(rehearsal *r, entry *e) {
    tooling_estimate *estimate = r->estimate;
    TRY(run_leniently(r, e, 1));
    estimate->loading_bytes = int_max(estimate->loading_bytes, rehearsal_read(r->budget).peak);
    TRY(run_leniently(r, e, r->batch));
    device_drop_spare_arenas(e->model->device);
    const int64_t at_rest = rehearsal_read(r->budget).held;
    TRY(run_leniently(r, e, r->batch));
    device_drop_spare_arenas(e->model->device);
    estimate->run_bytes =
        int_max(estimate->run_bytes, rehearsal_read(r->budget).peak - at_rest + r->message_bytes);
    return NULL;
}

static tufa_status *rehearse_signature(rehearsal *r, const char *name) {
    tufa_entry *handle;
    TRY(LIST_PUSH(r->arena, &r->entries, NULL));
    TRY(tufa_entry_open(r->model, name, &handle));
    r->entries.items[r->entries.count - 1] = handle;
    return rehearse_entry(r, handle->entry);
}

static tufa_status *note_problem(tufa_status *error, mem_arena *arena, tooling_rehearsal *out) {
    if (!error) return NULL;
    out->code = tufa_status_code(error);
    out->problem = arena_strdup(arena, tufa_status_message(error));
    tufa_status_free(error);
    return out->problem ? NULL : status_no_memory();
}

static tufa_status *rehearse(rehearsal *r, const char *path, const tufa_options *given) {
    tufa_options options = given ? *given : (tufa_options){0};
    model_options *loading = &options.model;
    if (loading->device) loading->threads = loading->device->target.threads;
    loading->device = NULL;
    loading->devices = 0;
    loading->timeout_ns = LONGEST_SETUP_NS;
    TRY(rehearsal_new(loading->max_memory, &r->budget));
    loading->budget = r->budget;
    TRY(tufa_model_load(path, &options, &r->model));
    const rehearsal_reading loaded = rehearsal_read(r->budget);
    r->estimate->loading_bytes = loaded.peak;
    rehearsal_allow_improvising(r->budget);

    const tufa_signature *signature;
    for (size_t i = 0; (signature = tufa_model_signature(r->model, i)); i++) {
        tooling_rehearsal result = {0};
        TRY_ALLOC(result.name = arena_strdup(r->arena, signature->name));
        TRY(note_problem(rehearse_signature(r, result.name), r->arena, &result));
        TRY(LIST_PUSH(r->arena, &r->estimate->signatures, result));
    }
    const rehearsal_reading end = rehearsal_read(r->budget);
    const int64_t code = (int64_t)import_bytes(r->model->model->source) + end.noted - loaded.noted;
    r->estimate->resident_bytes = end.held + code;
    r->estimate->loading_bytes += code;
    r->estimate->is_guess |= end.improvisations > 0;
    return NULL;
}

/* A rehearsal passes over many failures, and one for want of memory leaves its count short. */
static tufa_status *blame_cap(const rehearsal *r, const tufa_options *options, tufa_status *error) {
    const size_t needed = r->budget ? rehearsal_most_refused(r->budget) : 0;
    if (!needed || !options) return error;
    tufa_status_free(error);
    return status_new(TUFA_RESOURCE_EXHAUSTED,
                      "it needs at least %s of memory, and its budget is %s",
                      SIZE_TEXT(needed < INT64_MAX ? (int64_t)needed : INT64_MAX),
                      SIZE_TEXT((int64_t)options->model.max_memory));
}

tufa_status *tooling_estimate_memory(const char *path, const tufa_options *options, int64_t batch,
                                     mem_arena *arena, tooling_estimate *out) {
    *out = (tooling_estimate){0};
    rehearsal r = {.batch = batch, .arena = arena, .estimate = out};
    tufa_status *error = blame_cap(&r, options, rehearse(&r, path, options));
    LIST_EACH(handle, &r.entries) tufa_entry_free(*handle);
    tufa_model_free(r.model);
    object_release(r.budget);
    return error;
}

int64_t tooling_estimate_total(const tooling_estimate *estimate, int64_t runs) {
    const double total =
        (double)estimate->resident_bytes + (double)estimate->run_bytes * (double)runs;
    return int_max(estimate->loading_bytes, total < 0x1p62 ? (int64_t)total : INT64_C(1) << 62);
}

/* An export often has signatures that nobody serves, such as one for training. */
tufa_status *tooling_estimate_check(const tooling_estimate *estimate) {
    const tooling_rehearsal *faulty = NULL;
    size_t sound = 0;
    LIST_EACH(each, &estimate->signatures) {
        sound += !each->problem;
        if (each->problem && (!faulty || !strcmp(each->name, "serving_default"))) faulty = each;
    }
    if (!faulty || (sound && strcmp(faulty->name, "serving_default"))) return NULL;
    return status_wrap(status_verbatim(faulty->code, faulty->problem), "signature \"%s\"",
                       faulty->name);
}
