/* Before a version may take any room: its defaults are filled in, and then it is validated. */
#include "base/size.h"
#include "serve/models/folders.h"
#include "serve/models/state.h"

enum { USUAL_BATCH = 32 };

/* ---- Defaults ---- */

/* Where a version may read. */
static const char *readable(const version *v) {
    return v->repository->options.readable ?: v->folder;
}

static tufa_status *choose_format(version *v) {
    TRY(folders_find_model(v->folder, v->repository->options.prefers_tflite, &v->admitted.arena,
                           &v->admitted.path));
    if (!v->admitted.path)
        return status_new(TUFA_NOT_FOUND,
                          "%s has no saved_model.pb, saved_model.pbtxt or model.tflite", v->folder);
    return folders_confine(readable(v), v->admitted.path);
}

static tufa_status *choose_batching(version *v) {
    const manager_options *options = &v->repository->options;
    if (!options->batching) return NULL;
    v->admitted.is_batched = true;
    v->admitted.batching = *options->batching;
    const char *own = NULL;
    if (options->reads_batching_of_models)
        TRY(folders_find_file(v->folder, "batching_params.pbtxt", &v->admitted.arena, &own));
    return own ? config_read_batching(readable(v), own, &v->admitted.arena, &v->admitted.batching)
               : NULL;
}

/* ---- Validation ---- */

static tufa_status *check_warm_up_file(version *v) {
    const char *path = NULL;
    if (v->repository->options.warm_up_iterations)
        TRY(folders_find_file(v->folder, SERVABLE_WARM_UP_FILE, &v->admitted.arena, &path));
    return path ? folders_confine(readable(v), path) : NULL;
}

static tufa_status *check_memory(version *v, const tooling_estimate *estimate, int64_t batch,
                                 const placement_device *d) {
    const int64_t runs = v->repository->options.concurrent_runs;
    v->admitted.bytes = tooling_estimate_total(estimate, runs);
    /* With no warm-up, the first request packs the weights. */
    tooling_estimate warm = *estimate;
    if (v->repository->options.warm_up_iterations) warm.loading_bytes = 0;
    v->admitted.settled_bytes = tooling_estimate_total(&warm, runs);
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
    if (!error) error = tooling_estimate_check(&estimate) ?: check_memory(v, &estimate, batch, d);
    arena_free(&scratch);
    return error;
}

tufa_status *version_admit(void *context) {
    version *v = context;
    v->admitted = (admission){.fingerprint = folders_fingerprint(v->folder)};
    /* Devices have equal budgets, and threads to within one. */
    const placement_device *d = v->repository->placement.devices.items;
    tufa_options *options = NULL;
    tufa_status *error = choose_format(v) ?: choose_batching(v) ?: version_options(v, d, &options);
    if (!error) error = check_warm_up_file(v) ?: validate(v, d, options);
    tufa_options_free(options);
    if (error) version_count_load(v, false);
    return error;
}
