/* Starting, steering and stopping a repository. A thread of its own keeps its versions as the
 * config and the folders say. */
#pragma once

#include "base/clock.h"
#include "serve/config/files.h"
#include "serve/models/repository.h"

/* What it points at must outlive the repository. Times are in nanoseconds. */
typedef struct {
    const char *tags, *readable; /* as the options "tags" and "allow-read", or NULL */
    bool prefers_tflite, checks_method_names;
    int64_t warm_up_iterations; /* 0 for no warm-up */
    const config_batching *batching; /* NULL for none */
    bool reads_batching_of_models;

    int64_t poll_interval; /* 0 looks at folders only when the config is set */
    int64_t most_loads, most_unloads; /* at once */
    int64_t retries, longest_pause; /* negative retries have no limit */

    const char *roots; /* with commas between; NULL for the folders around the first models */
    bool allows_early_labels;

    int64_t threads, devices; /* 0 threads is every core */
    int64_t budget; /* in bytes; 0 for none */
    int64_t largest_batch; /* 0 leaves it to the batching parameters */
    int64_t concurrent_runs;
    placement_rules rules;
    metrics *metrics;
} manager_options;

/* `config` is an encoded ModelServerConfig. This does not wait for any model. */
tufa_status *manager_start(const manager_options *options, str config, repository **out);

/* True once each of those models has had its first try; or sooner, if one is serving and
 * the rest are overdue. */
bool manager_has_started(repository *r);

/* As repository_reload, but for the operator's own file: any path will do, and no load is awaited.
 */
tufa_status *manager_set_config(repository *r, str config);

/* Leaves the versions as they are from now on, and fails any reload. */
void manager_freeze(repository *r);

/* No lease may be left, and `r` may be NULL. It is false, with nothing freed, if a load is still
 * running after a short wait; the process should then just end. */
bool manager_free(repository *r);
