/* Before a version may take any room: its defaults are filled in, and then it is validated. */
#include "base/size.h"
#include "serve/models/folders.h"
#include "serve/models/state.h"

enum { USUAL_BATCH = 32 };

/* ---- Defaults ---- */

/* NULL if the version has no such file. */
static tufa_status *find_file(version *v, const char *name, const char **out) {
    TRY_ALLOC(*out = arena_printf(&v->admitted.arena, "%s/%s", v->folder, name));
    if (file_kind_of(*out) == FILE_ABSENT) *out = NULL;
    return NULL;
}

/* Where a version may read. */
static const char *readable(const version *v) {
    return v->repository->options.readable ?: v->folder;
}

static tufa_status *choose_format(version *v) {
    const char *binary, *textual, *lite;
    TRY(find_file(v, "saved_model.pb", &binary));
    TRY(find_file(v, "saved_model.pbtxt", &textual));
    TRY(find_file(v, "model.tflite", &lite));
    if (!binary && !textual && !lite)
        return status_new(TUFA_NOT_FOUND,
                          "%s has no saved_model.pb, saved_model.pbtxt or model.tflite", v->folder);
    const bool is_lite = lite && (v->repository->options.prefers_tflite || (!binary && !textual));
    v->admitted.path = is_lite ? lite : v->folder;
    return NULL;
}

static tufa_status *choose_batching(version *v) {
    const manager_options *options = &v->repository->options;
    if (!options->batching) return NULL;
    v->admitted.is_batched = true;
    v->admitted.batching = *options->batching;
    const char *own = NULL;
    if (options->reads_batching_of_models) TRY(find_file(v, "batching_params.pbtxt", &own));
    return own ? config_read_batching(readable(v), own, &v->admitted.arena, &v->admitted.batching)
               : NULL;
}

/* ---- Validation ---- */

/* An export often has signatures that nobody serves, such as one for training. */
static tufa_status *check_signatures(const tooling_estimate *estimate) {
    const tooling_rehearsal *faulty = NULL;
    size_t sound = 0;
    LIST_EACH(each, &estimate->signatures) {
        sound += !each->problem;
        if (each->problem && (!faulty || !strcmp(each->name, "serving_default"))) faulty = each;
    }
    if (!faulty || (sound && strcmp(faulty->name, "serving_default"))) return NULL;
    return status_new(faulty->code, "signature \"%s\": %s", faulty->name, faulty->problem);
}

static tufa_status *check_memory(version *v, const tooling_estimate *estimate, int64_t batch,
                                 const placement_device *d) {
    const int64_t runs = v->repository->options.concurrent_runs;
    v->admitted.bytes = tooling_estimate_total(estimate, runs);
    v->admitted.weight_bytes = estimate->resident_bytes;
    if (d->capacity && estimate->is_guess)
        VERSION_LOG(LOG_INFO, v, "may need more memory than is estimated, depending on its inputs");
    if (!d->capacity || v->admitted.bytes <= d->capacity) return NULL;
    return status_new(TUFA_RESOURCE_EXHAUSTED,
                      "it needs %s of memory (%s resident, and %s for each of %" PRId64
                      " runs at a batch of %" PRId64 "), and a device's budget is %s",
                      SIZE_TEXT(v->admitted.bytes), SIZE_TEXT(estimate->resident_bytes),
                      SIZE_TEXT(estimate->run_bytes), runs, batch, SIZE_TEXT(d->capacity));
}

static tufa_status *validate(version *v, const placement_device *d, const tufa_options *options) {
    const int64_t batch = v->repository->options.largest_batch ?: v->admitted.batching.largest_batch ?: USUAL_BATCH;
    mem_arena scratch = {0};
    tooling_estimate estimate;
    tufa_status *error =
        tooling_estimate_memory(v->admitted.path, options, batch, &scratch, &estimate);
    if (!error) error = check_signatures(&estimate) ?: check_memory(v, &estimate, batch, d);
    arena_free(&scratch);
    return error;
}

tufa_status *version_admit(version *v) {
    v->admitted = (admission){.fingerprint = folders_fingerprint(v->folder)};
    /* Devices have equal budgets, and threads to within one. */
    const placement_device *d = v->repository->placement.devices.items;
    tufa_options *options = NULL;
    tufa_status *error = choose_format(v) ?: choose_batching(v) ?: version_options(v, d, &options);
    if (!error) error = validate(v, d, options);
    tufa_options_free(options);
    if (error) version_count_load(v, false);
    return error;
}
