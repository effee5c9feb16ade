#include "serve/grpc/health.h"
#include "serve/predict/meters.h"
#include "serve/service_state.h"

/* A reload waits for its models, and the one that drops a stuck model must not wait behind it. */
static tufa_status *start_workers(service *s) {
    TRY(workers_new(s->options.threads, &s->runs));
    TRY(workers_new(s->options.batch_threads, &s->batches));
    return workers_new(LIMIT_RELOADS, &s->reloads);
}

tufa_status *service_new(const service_options *options, service **out) {
    service *s;
    *out = NULL;
    TRY_ALLOC(s = mem_zalloc(sizeof *s));
    s->options = *options;
    pthread_mutex_init(&s->watch_lock, NULL);
    meters_declare(options->metrics);
    tufa_status *error = start_workers(s);
    if (error) service_free(s);
    else *out = s;
    return error;
}

void service_begin_drain(service *s) {
    s->is_draining = true;
    health_end_watches(s);
}

void service_free(service *s) {
    if (!s) return;
    workers_free(s->runs);
    workers_free(s->batches);
    workers_free(s->reloads);
    pthread_mutex_destroy(&s->watch_lock);
    mem_free(s);
}
