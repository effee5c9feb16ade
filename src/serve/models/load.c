/* The plugin that loads and warms a version on its device, and puts it into service. */
#include <stdio.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/size.h"
#include "serve/models/folders.h"
#include "serve/models/state.h"

static const metric_def load_count = {
    METRIC_COUNTER, ":tensorflow:cc:saved_model:load_attempt_count", "Tries to load a version.",
    .labels = {"model_path", "status"}};
static const metric_def load_latency = {METRIC_COUNTER, ":tensorflow:cc:saved_model:load_latency",
                                        "Microseconds spent in loading a version.",
                                        .labels = {"model_path"}};

void version_count_load(const version *v, bool is_success) {
    metrics_record(v->repository->options.metrics, &load_count,
                   METRIC_LABELS(v->folder, is_success ? "success" : "fail"), 1);
}

void version_forget_metrics(const version *v) {
    metrics *m = v->repository->options.metrics;
    metrics_forget(m, &load_count, METRIC_LABELS(v->folder, "success"));
    metrics_forget(m, &load_count, METRIC_LABELS(v->folder, "fail"));
    metrics_forget(m, &load_latency, METRIC_LABELS(v->folder));
}

tufa_status *options_set_count(tufa_options *options, const char *name, int64_t count) {
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRId64, count);
    return count ? tufa_options_set(options, name, digits) : NULL;
}

tufa_status *version_options(const version *v, const placement_device *d, tufa_options **out) {
    const manager_options *given = &v->repository->options;
    TRY(tufa_options_new(out));
    if (given->tags) TRY(tufa_options_set(*out, "tags", given->tags));
    if (given->readable) TRY(tufa_options_set(*out, "allow-read", given->readable));
    /* A request may be larger than was estimated for, but none may take more than the device has.
     */
    TRY(options_set_count(*out, "max-memory", d->capacity));
    TRY(options_set_count(*out, "timeout", LIMIT_REQUEST_SECONDS)); /* for an init op */
    return tooling_use_device(*out, d->handle);
}

static void warn_of_signatures(const version *v) {
    const servable_signature *s;
    for (size_t i = 0; (s = servable_signature_at(v->lease.servable, i)); i++) {
        if (s->problem)
            VERSION_LOG(LOG_WARNING, v, "cannot run signature \"%s\": %s", s->name,
                        tufa_status_message(s->problem));
        else if (s->unbatched)
            VERSION_LOG(LOG_WARNING, v, "does not batch signature \"%s\": %s", s->name,
                        s->unbatched);
    }
}

static tufa_status *load(version *v, const tufa_options *options) {
    const manager_options *given = &v->repository->options;
    const servable_options serving = {
        .name = v->lease.name,
        .version = v->lease.version,
        .folder = v->folder,
        .batching = v->admitted.is_batched ? &v->admitted.batching.parameters : NULL,
        .checks_method_names = given->checks_method_names,
        .metrics = given->metrics,
    };
    const int64_t start = clock_now();
    TRY(tufa_model_load(v->admitted.path, options, &v->model));
    TRY(servable_open(v->model, &serving, &v->lease.servable));
    metrics_record(given->metrics, &load_latency, METRIC_LABELS(v->folder),
                   (double)(clock_now() - start) / 1e3);
    if (given->warm_up_iterations)
        TRY(servable_warm_up(v->lease.servable, given->warm_up_iterations));
    /* Half a vocabulary loads as well as a whole one. */
    if (folders_fingerprint(v->folder) != v->admitted.fingerprint)
        return status_new(TUFA_FAILED_PRECONDITION, "%s changed while it was being loaded",
                          v->folder);
    warn_of_signatures(v);
    return NULL;
}

static void drop(version *v) {
    if (!v->model) return;
    servable_free(v->lease.servable);
    tufa_model_free(v->model);
    v->lease.servable = NULL;
    v->model = NULL;
    tooling_device_trim(v->claim.device->handle);
}

static tufa_status *pre_bind(const placement *p, placement_claim *c) {
    (void)p;
    version *v = CONTAINER_OF(c, version, claim);
    tufa_options *options = NULL;
    tufa_status *error = version_options(v, c->device, &options) ?: load(v, options);
    tufa_options_free(options);
    version_count_load(v, !error);
    return error;
}

static tufa_status *bind(const placement *p, placement_claim *c) {
    (void)p;
    version *v = CONTAINER_OF(c, version, claim);
    atomic_store(&v->users, 1);
    v->step = STEP_SERVING;
    return NULL;
}

static tufa_status *post_bind(const placement *p, placement_claim *c) {
    (void)p;
    version *v = CONTAINER_OF(c, version, claim);
    version_forget_failure(v);
    VERSION_LOG(LOG_INFO, v, "is available on %s, and needs %s at its peak", c->device->name,
                SIZE_TEXT(c->bytes));
    return NULL;
}

/* Jobs have mostly done this already, so that the manager need not wait for it. */
static void unreserve(const placement *p, placement_claim *c) {
    (void)p;
    drop(CONTAINER_OF(c, version, claim));
}

const placement_plugin plugin_load = {"load", .pre_bind = pre_bind, .bind = bind,
                                      .post_bind = post_bind, .unreserve = unreserve};

tufa_status *version_load(void *context) {
    version *v = context;
    tufa_status *error = placement_pre_bind(&v->repository->placement, &v->claim);
    if (error) drop(v);
    return error;
}

tufa_status *version_unload(void *context) {
    drop(context);
    version_forget_metrics(context);
    return NULL;
}
