#include "serve/workers.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/mem.h"

typedef struct worker {
    workers *owner;
    pthread_t thread;
    pthread_cond_t wake;
    struct worker *next_idle;
} worker;

struct workers {
    pthread_mutex_t lock;
    work *first, *last;
    worker *idle; /* a stack */
    int waiting, started, most;
    bool is_stopping;
    worker threads[];
};

static void *serve_queue(void *context);

/* Signals are for the main thread. */
static bool start_thread(workers *w) {
    worker *t = &w->threads[w->started];
    *t = (worker){.owner = w, .wake = PTHREAD_COND_INITIALIZER};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = !pthread_create(&t->thread, NULL, serve_queue, t);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    w->started += has_started;
    return has_started;
}

/* Makes one more thread look at the queue. If none can, a busy one will. */
static void summon(workers *w) {
    worker *t = w->idle;
    if (t) w->idle = t->next_idle, pthread_cond_signal(&t->wake);
    else if (w->started < w->most && !w->is_stopping) start_thread(w);
}

/* Until it is summoned, or the first work falls due. */
static void rest(workers *w, worker *self) {
    self->next_idle = w->idle, w->idle = self;
    if (w->first) {
        struct timespec due = {w->first->due / 1000000000, w->first->due % 1000000000};
        pthread_cond_clockwait(&self->wake, &w->lock, CLOCK_MONOTONIC, &due);
    } else {
        pthread_cond_wait(&self->wake, &w->lock);
    }
    worker **link = &w->idle;
    while (*link && *link != self) link = &(*link)->next_idle;
    if (*link) *link = self->next_idle;
}

static bool take_out(workers *w, const work *item) {
    work **link = &w->first, *before = NULL;
    for (; *link && *link != item; link = &before->next) before = *link;
    if (!*link) return false;
    *link = item->next;
    if (w->last == item) w->last = before;
    w->waiting--;
    return true;
}

static void *serve_queue(void *context) {
    worker *self = context;
    workers *w = self->owner;
    pthread_mutex_lock(&w->lock);
    while (w->first || !w->is_stopping) {
        work *item = w->first;
        if (!item || (item->due > clock_now() && !w->is_stopping)) {
            rest(w, self);
            continue;
        }
        take_out(w, item);
        if (w->first) summon(w); /* this thread may have been the one that watched the clock */
        pthread_mutex_unlock(&w->lock);
        item->run(item);
        pthread_mutex_lock(&w->lock);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static void put_in(workers *w, work *item) {
    work **link = w->last && w->last->due <= item->due ? &w->last->next : &w->first;
    while (*link && (*link)->due <= item->due) link = &(*link)->next;
    item->next = *link, *link = item;
    if (!item->next) w->last = item;
    w->waiting++;
    summon(w);
}

tufa_status *workers_new(int most_threads, workers **out) {
    workers *w;
    TRY_ALLOC(*out = w = mem_zalloc(sizeof *w + (size_t)most_threads * sizeof(worker)));
    pthread_mutex_init(&w->lock, NULL);
    w->most = most_threads;
    if (start_thread(w)) return NULL;
    workers_free(w);
    *out = NULL;
    return status_new(TUFA_RESOURCE_EXHAUSTED, "no thread can be started");
}

void workers_free(workers *w) {
    if (!w) return;
    pthread_mutex_lock(&w->lock);
    w->is_stopping = true;
    while (w->idle) summon(w);
    pthread_mutex_unlock(&w->lock);
    for (int i = 0; i < w->started; i++) pthread_join(w->threads[i].thread, NULL);
    pthread_mutex_destroy(&w->lock);
    mem_free(w);
}

tufa_status *workers_offer(workers *w, work *item, int most_waiting) {
    item->due = clock_now();
    pthread_mutex_lock(&w->lock);
    const int waiting = w->waiting;
    const bool has_room =
        waiting < most_waiting &&
        (!w->first || item->due - w->first->due < LIMIT_QUEUE_MS * INT64_C(1000000));
    if (has_room) put_in(w, item);
    pthread_mutex_unlock(&w->lock);
    if (has_room) return NULL;
    return status_new(TUFA_RESOURCE_EXHAUSTED,
                      "The server is overloaded: %d requests are waiting. Try again later.",
                      waiting);
}

void workers_add(workers *w, work *item) {
    pthread_mutex_lock(&w->lock);
    put_in(w, item);
    pthread_mutex_unlock(&w->lock);
}

void workers_hasten(workers *w, work *item) {
    const int64_t now = clock_now();
    pthread_mutex_lock(&w->lock);
    if (item->due > now && take_out(w, item)) item->due = now, put_in(w, item);
    pthread_mutex_unlock(&w->lock);
}
