#include "kube/webhook/scales.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "kube/webhook/measure.h"

enum { REMEMBERED = 256, FAULT_SECONDS = 10 /* since a fault may be the machine's */ };

typedef struct {
    char *path; /* NULL in an unused one */
    model_use use;
    uint64_t fingerprint;
    int64_t asked, measured; /* when; 0 while it waits */
    int64_t told; /* when its fault was first given out, which may be long after that */
    int64_t bytes;
    tufa_status *fault;
} weighing;

struct scales {
    int64_t most_bytes;
    pthread_t worker;
    atomic_bool is_closing;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    weighing weighings[REMEMBERED]; /* one that waits is never replaced */
};

static weighing *longest_waiting(scales *s) {
    weighing *first = NULL;
    for (weighing *w = s->weighings; w < s->weighings + REMEMBERED; w++)
        if (w->path && !w->measured && (!first || w->asked < first->asked)) first = w;
    return first;
}

static void *work(void *context) {
    scales *s = context;
    pthread_mutex_lock(&s->lock);
    while (!s->is_closing) {
        weighing *w = longest_waiting(s);
        if (!w) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        pthread_mutex_unlock(&s->lock);
        w->fault = measure_apart(w->path, w->use, s->most_bytes, &s->is_closing, &w->bytes);
        pthread_mutex_lock(&s->lock);
        w->measured = clock_now();
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

tufa_status *scales_new(int64_t most_bytes, scales **out) {
    scales *s;
    TRY_ALLOC(*out = s = mem_zalloc(sizeof *s));
    s->most_bytes = most_bytes;
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    int failure = pthread_create(&s->worker, NULL, work, s);
    if (!failure) return NULL;
    mem_free(s);
    *out = NULL;
    return status_from_errno(failure);
}

static void forget(weighing *w) {
    mem_free(w->path);
    tufa_status_free(w->fault);
    *w = (weighing){0};
}

void scales_free(scales *s) {
    if (!s) return;
    pthread_mutex_lock(&s->lock);
    s->is_closing = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    pthread_join(s->worker, NULL);
    for (int i = 0; i < REMEMBERED; i++) forget(&s->weighings[i]);
    mem_free(s);
}

/* Finds the weighing, or else queues it in place of the one that was asked for longest ago. */
static tufa_status *find(scales *s, const weighing *wanted, const char *path, weighing **out) {
    weighing *spare = NULL;
    for (weighing *w = s->weighings; w < s->weighings + REMEMBERED; w++) {
        if (w->told && w->told < wanted->asked - FAULT_SECONDS * SECOND) forget(w);
        *out = w;
        if (w->path && !strcmp(w->path, path) && w->fingerprint == wanted->fingerprint &&
            w->use.threads == wanted->use.threads && w->use.batch == wanted->use.batch)
            return NULL;
        if ((!w->path || w->measured) && (!spare || w->asked < spare->asked)) spare = w;
    }
    if (!spare)
        return status_new(TUFA_DEADLINE_EXCEEDED, "too many models wait to be measured; try again");
    forget(spare);
    *spare = *wanted;
    TRY_ALLOC(spare->path = mem_alloc(strlen(path) + 1));
    memcpy(spare->path, path, strlen(path) + 1);
    pthread_cond_broadcast(&s->changed);
    *out = spare;
    return NULL;
}

static tufa_status *await(scales *s, const weighing *wanted, const char *path, int64_t deadline,
                          int64_t *bytes) {
    const struct timespec until = {deadline / SECOND, deadline % SECOND};
    weighing *w;
    TRY(find(s, wanted, path, &w));
    while (!w->measured) {
        if (pthread_cond_clockwait(&s->changed, &s->lock, CLOCK_MONOTONIC, &until))
            return status_new(TUFA_DEADLINE_EXCEEDED, "it is still being measured; try again");
        TRY(find(s, wanted, path, &w));
    }
    w->asked = wanted->asked;
    if (w->fault && !w->told) w->told = clock_now();
    *bytes = w->bytes;
    return w->fault
               ? status_append(status_invalid("it will not load: "), tufa_status_message(w->fault))
               : NULL;
}

tufa_status *scales_weigh(scales *s, const char *path, model_use use, int64_t deadline,
                          int64_t *bytes) {
    const weighing wanted = {
        .use = use, .fingerprint = folders_fingerprint(path), .asked = clock_now()};
    pthread_mutex_lock(&s->lock);
    tufa_status *error = await(s, &wanted, path, deadline, bytes);
    pthread_mutex_unlock(&s->lock);
    return error;
}
