/* Counters, gauges and histograms with labels, written in Prometheus's text format. Every function
 * is safe between threads, and none fails: what cannot be recorded is dropped.
 *
 *     static const metric_def loads = {METRIC_COUNTER, "loads", "Tries to load.", {"model"}};
 *     metrics_record(registry, &loads, METRIC_LABELS(name), 1);
 */
#pragma once

#include "base/text.h"

typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } metric_kind;

enum { METRIC_MOST_LABELS = 4, METRIC_MOST_BUCKETS = 40 };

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

/* Stops listing a series. */
void metrics_forget(metrics *m, const metric_def *def, const char *const *labels);

/* For a path that cannot afford the search: the series itself, or NULL. It is a counted object,
 * which the caller releases. */
typedef struct metric_series metric_series;
metric_series *metrics_series(metrics *m, const metric_def *def, const char *const *labels);
void metric_record(metric_series *series, double value);

void metrics_write(metrics *m, text *out);
