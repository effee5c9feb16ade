/* One loaded version of a model, ready for requests from any number of threads. */
#pragma once

#include "serve/metrics.h"

/* TensorFlow Serving's batching parameters, with their defaults already filled in. */
typedef struct {
    int64_t max_batch_size, batch_timeout_micros, max_enqueued_batches;
    bool enable_large_batch_splitting, pad_variable_length_inputs;
    int64_t max_execution_batch_size; /* counts only with splitting; 0 is max_batch_size */
    const int64_t *allowed_batch_sizes;
    size_t allowed_batch_size_count;
    const char *thread_pool_name; /* a label of the metrics */
} servable_batching;

#define SERVABLE_BATCHING_DEFAULTS \
    ((servable_batching){          \
        .max_batch_size = 1000, .max_enqueued_batches = 10, .thread_pool_name = "batch_threads"})

/* Says which parameter is out of range. servable_open checks this too. */
tufa_status *servable_check_batching(const servable_batching *batching);

typedef struct {
    const char *name;
    int64_t version;
    const char *folder; /* of the version */
    const servable_batching *batching; /* NULL for none */
    bool checks_method_names;
    metrics *metrics; /* which must outlive the servable */
} servable_options;

typedef struct servable servable;

/* Compiles every signature. One that does not compile fails its own requests, and not this call.
 * The model must outlive the servable, which keeps no pointer into `options`. */
tufa_status *servable_open(tufa_model *model, const servable_options *options, servable **out);

/* No request may still hold it. It may be NULL. */
void servable_free(servable *s);

typedef struct {
    const char *name;
    tufa_entry *entry; /* NULL if it did not compile, */
    const tufa_status *problem; /* for this reason */
    const char *unbatched; /* why its requests run one by one though batching is on; or NULL */
} servable_signature;

/* In order of name; NULL past the last. */
const servable_signature *servable_signature_at(const servable *s, size_t index);

#define SERVABLE_WARM_UP_FILE "assets.extra/tf_serving_warmup_requests"

/* Replays the version's warm-up file so many times, and fails if a record does. With no such file,
 * it runs each signature that changes no state on made-up inputs, and passes over any failure. */
tufa_status *servable_warm_up(servable *s, int64_t iterations);
