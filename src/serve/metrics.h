/* Counters, gauges and histograms with labels, written in Prometheus's text format. Every function
 * is safe between threads, and none fails: what cannot be recorded is dropped.
 *
 *     static const metric_def loads = {METRIC_COUNTER, "loads", "Tries to load.", {"model"}};
 *     metrics_record(registry, &loads, METRIC_LABELS(name), 1);
 */
#pragma once

#include <stdatomic.h>

#include "base/text.h"

typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } metric_kind;

enum { METRIC_MOST_LABELS = 4 };

/* Upper bounds that grow by a factor. One more bucket takes the rest. */
typedef struct {
    double first, growth;
    int count;
} metric_buckets;

/* For latencies in microseconds. */
#define METRIC_LATENCY_BUCKETS \
    { 10, 1.8, 33 }

/* It is known by its address, so it must be static. */
typedef struct {
    metric_kind kind;
    const char *name, *help;
    const char *labels[METRIC_MOST_LABELS];
    metric_buckets buckets; /* of a histogram */
} metric_def;

/* A value for each of a definition's labels. Any bytes will do. */
#define METRIC_LABELS(...) ((const char *const[METRIC_MOST_LABELS]){__VA_ARGS__})

typedef struct metrics metrics;

tufa_status *metrics_new(metrics **out);
void metrics_free(metrics *m);

/* Adds to a counter, sets a gauge, or gives a histogram a sample. `labels` may be NULL if the
 * definition has none. A NULL registry records nothing. */
void metrics_record(metrics *m, const metric_def *def, const char *const *labels, double value);

/* The same for labels that a client chose. They are cut short; and once there are too many such
 * series, the first label of any further one is "(other)". */
void metrics_record_strange(metrics *m, const metric_def *def, const char *const *labels,
                            double value);

/* The same for a path that cannot afford the search. The cache starts as zeros, serves one series,
 * and ends with metric_cache_free. */
typedef struct {
    _Atomic(struct metric_series *) series;
} metric_cache;

void metrics_record_cached(metrics *m, metric_cache *cache, const metric_def *def,
                           const char *const *labels, double value);
void metric_cache_free(metric_cache *cache);

/* Stops listing a series, unless a cache still serves it. */
void metrics_forget(metrics *m, const metric_def *def, const char *const *labels);

/* Lists a metric's name and type even while it has no series. */
void metrics_declare(metrics *m, const metric_def *def);

void metrics_write(metrics *m, text *out);
