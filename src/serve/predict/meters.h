/* The metrics of requests: TensorFlow Serving's, by its names, and the same for each version. */
#pragma once

#include "base/decimal.h"
#include "serve/codes.h"
#include "serve/predict/servable.h"

typedef enum { API_PREDICT, API_CLASSIFY, API_REGRESS, API_MULTI_INFERENCE, API_COUNT } serving_api;
typedef enum { VIA_REST, VIA_GRPC, VIA_COUNT } entrypoint;

/* "predict" for REST, and "Predict" for gRPC. */
const char *api_name(serving_api api, entrypoint via);

/* One version's. Times are given in nanoseconds. */
typedef struct {
    const servable_options *of;
    char version[DECIMAL_ROOM];
    metric_cache count, version_count, version_latency, examples, example_total, queuing, batches;
    metric_cache latency[API_COUNT][VIA_COUNT], runtime[API_COUNT];
} meters;

void meters_declare(metrics *m);

/* The options must outlive the meters. Freeing drops the series that are the version's own. */
void meters_init(meters *m, const servable_options *of);
void meters_free(meters *m);

void meters_request(meters *m, serving_api api, entrypoint via, tufa_code code, int64_t elapsed);
void meters_run(meters *m, serving_api api, int64_t elapsed);
void meters_examples(meters *m, int64_t count);
void meters_queuing(meters *m, int64_t elapsed);
void meters_batch(meters *m);
void meters_warm_up(meters *m, tufa_code code, int64_t records, int64_t elapsed);

/* A request that reached no version, by the name that it gave: one that failed, or a REST request
 * for status or metadata. */
void meters_other_request(metrics *m, const char *model, tufa_code code, int64_t elapsed);
