#include "serve/predict/meters.h"

#define THEIRS ":tensorflow:serving:"
#define OURS ":tufa:serving:"

enum {
    COUNT,
    LATENCY,
    RUNTIME,
    EXAMPLES,
    EXAMPLE_TOTAL,
    WARM_UP_LATENCY,
    WARM_UP_RECORDS,
    QUEUING,
    BATCHES,
    VERSION_COUNT,
    VERSION_LATENCY
};

static const metric_def defs[] = {
    [COUNT] = {METRIC_COUNTER,
               THEIRS "request_count",
               "Requests, by how they ended.",
               {"model_name", "status"},
               {0}},
    [LATENCY] = {METRIC_HISTOGRAM,
                 THEIRS "request_latency",
                 "Microseconds to answer a request that succeeded.",
                 {"model_name", "API", "entrypoint"},
                 METRIC_LATENCY_BUCKETS},
    [RUNTIME] = {METRIC_HISTOGRAM,
                 THEIRS "runtime_latency",
                 "Microseconds to run the model, with any wait for a batch.",
                 {"model_name", "API", "runtime"},
                 METRIC_LATENCY_BUCKETS},
    [EXAMPLES] = {METRIC_HISTOGRAM,
                  THEIRS "request_example_counts",
                  "Examples in a request.",
                  {"model"},
                  {1, 2, 15}},
    [EXAMPLE_TOTAL] = {METRIC_COUNTER,
                       THEIRS "request_example_count_total",
                       "Examples in all requests.",
                       {"model"},
                       {0}},
    [WARM_UP_LATENCY] = {METRIC_HISTOGRAM,
                         THEIRS "model_warmup_latency",
                         "Microseconds to replay a warm-up file.",
                         {"model_path", "status"},
                         METRIC_LATENCY_BUCKETS},
    [WARM_UP_RECORDS] = {METRIC_COUNTER,
                         THEIRS "model_warmup_records_read",
                         "Records replayed from a warm-up file.",
                         {"model_path", "status"},
                         {0}},
    [QUEUING] = {METRIC_HISTOGRAM,
                 THEIRS "batching_session:queuing_latency",
                 "Microseconds that a request waited for its batch.",
                 {"thread_pool_name"},
                 {100, 1.2, 52}},
    [BATCHES] = {METRIC_COUNTER,
                 THEIRS "batching_session:wrapped_run_count",
                 "Batches that were run.",
                 {0},
                 {0}},
    [VERSION_COUNT] = {METRIC_COUNTER,
                       OURS "version_request_count",
                       "Requests to a loaded version, by how they ended.",
                       {"model_name", "version", "status"},
                       {0}},
    [VERSION_LATENCY] = {METRIC_HISTOGRAM,
                         OURS "version_request_latency",
                         "Microseconds for a loaded version to answer a request that succeeded.",
                         {"model_name", "version"},
                         METRIC_LATENCY_BUCKETS},
};

const char *api_name(serving_api api, entrypoint via) {
    static const char *const names[VIA_COUNT][API_COUNT] = {
        [VIA_REST] = {"predict", "classify", "regress"},
        [VIA_GRPC] = {"Predict", "Classify", "Regress", "MultiInference"},
    };
    return names[via][api];
}

static double micros(int64_t nanoseconds) { return (double)int_ceil_div(nanoseconds, 1000); }

void meters_declare(metrics *m) {
    for (size_t i = 0; i < COUNT_OF(defs); i++) metrics_declare(m, &defs[i]);
}

void meters_init(meters *m, const servable_options *of) {
    m->of = of;
    *decimal_write_int(of->version, m->version) = '\0';
}

void meters_free(meters *m) {
    if (!m->of) return;
    metric_cache *singles[] = {&m->count,    &m->version_count, &m->version_latency,
                               &m->examples, &m->example_total, &m->queuing,
                               &m->batches};
    for (size_t i = 0; i < COUNT_OF(singles); i++) metric_cache_free(singles[i]);
    for (int api = 0; api < API_COUNT; api++) {
        metric_cache_free(&m->runtime[api]);
        for (int via = 0; via < VIA_COUNT; via++) metric_cache_free(&m->latency[api][via]);
    }
    metrics *all = m->of->metrics;
    for (int code = 0; code < CODE_COUNT; code++)
        metrics_forget(all, &defs[VERSION_COUNT],
                       METRIC_LABELS(m->of->name, m->version, code_name((tufa_code)code)));
    metrics_forget(all, &defs[VERSION_LATENCY], METRIC_LABELS(m->of->name, m->version));
    metrics_forget(all, &defs[WARM_UP_LATENCY], METRIC_LABELS(m->of->folder, "OK"));
    metrics_forget(all, &defs[WARM_UP_RECORDS], METRIC_LABELS(m->of->folder, "OK"));
}

#define RECORD(cache, def, value, ...) \
    metrics_record_cached(m->of->metrics, &m->cache, &defs[def], METRIC_LABELS(__VA_ARGS__), value)

void meters_request(meters *m, serving_api api, entrypoint via, tufa_code code, int64_t elapsed) {
    const char *name = m->of->name;
    if (code) {
        metrics_record(m->of->metrics, &defs[COUNT], METRIC_LABELS(name, code_name(code)), 1);
        metrics_record(m->of->metrics, &defs[VERSION_COUNT],
                       METRIC_LABELS(name, m->version, code_name(code)), 1);
        return;
    }
    RECORD(count, COUNT, 1, name, "OK");
    RECORD(version_count, VERSION_COUNT, 1, name, m->version, "OK");
    RECORD(latency[api][via], LATENCY, micros(elapsed), name, api_name(api, via),
           via == VIA_REST ? "REST" : "GRPC");
    RECORD(version_latency, VERSION_LATENCY, micros(elapsed), name, m->version);
}

void meters_run(meters *m, serving_api api, int64_t elapsed) {
    RECORD(runtime[api], RUNTIME, micros(elapsed), m->of->name, api_name(api, VIA_GRPC), "TF1");
}

void meters_examples(meters *m, int64_t count) {
    RECORD(examples, EXAMPLES, (double)count, m->of->name);
    RECORD(example_total, EXAMPLE_TOTAL, (double)count, m->of->name);
}

void meters_queuing(meters *m, int64_t elapsed) {
    RECORD(queuing, QUEUING, micros(elapsed), m->of->batching->thread_pool_name);
}

void meters_batch(meters *m) { RECORD(batches, BATCHES, 1, NULL); }

void meters_warm_up(meters *m, tufa_code code, int64_t records, int64_t elapsed) {
    const char *const *labels = METRIC_LABELS(m->of->folder, code_name(code));
    metrics_record(m->of->metrics, &defs[WARM_UP_LATENCY], labels, micros(elapsed));
    metrics_record(m->of->metrics, &defs[WARM_UP_RECORDS], labels, (double)records);
}

void meters_other_request(metrics *m, const char *model, tufa_code code, int64_t elapsed) {
    if (code) {
        metrics_record_strange(m, &defs[COUNT], METRIC_LABELS(model, code_name(code)), 1);
        return;
    }
    metrics_record(m, &defs[COUNT], METRIC_LABELS(model, "OK"), 1);
    metrics_record(m, &defs[LATENCY], METRIC_LABELS(model, "", "REST"), micros(elapsed));
}
