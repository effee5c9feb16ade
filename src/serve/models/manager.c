/* The manager's thread, and how others reach it. */
#include <unistd.h>

#include "base/clock.h"
#include "serve/models/state.h"

static const placement_plugin *const plugins[] = {&plugin_affinity,
                                                  &plugin_memory,
                                                  &plugin_balance,
                                                  &plugin_locality,
                                                  &plugin_group,
                                                  &plugin_load,
                                                  NULL};

static tufa_status *status_stopping(void) {
    return status_new(TUFA_FAILED_PRECONDITION, "the server is stopping");
}

/* ---- The thread ---- */

static void answer(repository *r, reload *request, tufa_status *result) {
    pthread_mutex_lock(&r->lock);
    request->answer = result;
    request->is_answered = true;
    pthread_cond_broadcast(&r->answered);
    pthread_mutex_unlock(&r->lock);
}

static void apply_reloads(repository *r, reload **pending) {
    for (reload *request; (request = *pending);) {
        tufa_status *error = request->is_applied ? NULL : reconfigure(r, request);
        request->is_applied = true;
        if (error) {
            *pending = request->next;
            answer(r, request, error);
        } else pending = &request->next;
    }
}

static void answer_reloads(repository *r, reload **pending) {
    for (reload *request; (request = *pending);) {
        tufa_status *result = NULL;
        if (request->is_from_client && !reconfigure_is_settled(r, request, &result)) {
            pending = &request->next;
            continue;
        }
        *pending = request->next;
        answer(r, request, result);
    }
}

/* Gives the time by which there is more to do, or NEVER. */
static int64_t take_turn(repository *r, reload **pending) {
    apply_reloads(r, pending);
    if (r->poll_at <= clock_now()) {
        EACH_MODEL(m, r) policy_poll(r, m);
        r->poll_at = clock_now() + r->options.poll_interval;
    }
    const int64_t next = life_advance(r);
    tufa_status *error = catalog_publish(r);
    if (error) {
        tufa_status_free(error);
        return clock_now() + SECOND / 10; /* by when there may be memory */
    }
    answer_reloads(r, pending);
    if (!manager_has_started(r) && reconfigure_is_settled(r, &r->first, &error))
        atomic_store(&r->has_started, true);
    tufa_status_free(error);
    return int_min(next, r->poll_at);
}

/* Adds new reloads to those that are pending. False once the repository is frozen. */
static bool await_news(repository *r, int64_t until, reload **pending) {
    const struct timespec limit = {int_min(until / SECOND, INT32_MAX), until % SECOND};
    pthread_mutex_lock(&r->lock);
    while (!r->has_news && !pthread_cond_timedwait(&r->woken, &r->lock, &limit)) continue;
    r->has_news = false;
    while (*pending) pending = &(*pending)->next;
    *pending = r->reloads;
    r->reloads = NULL;
    const bool goes_on = !r->is_frozen;
    pthread_mutex_unlock(&r->lock);
    return goes_on;
}

static void *manage(void *context) {
    repository *r = context;
    reload *pending = NULL;
    while (await_news(r, take_turn(r, &pending), &pending)) continue;
    for (reload *next; pending; pending = next) {
        next = pending->next;
        answer(r, pending, status_stopping());
    }
    return NULL;
}

/* ---- Other threads ---- */

/* Called with the lock held. */
static void wake(repository *r) {
    r->has_news = true;
    pthread_cond_signal(&r->woken);
}

void manager_wake(repository *r) {
    pthread_mutex_lock(&r->lock);
    wake(r);
    pthread_mutex_unlock(&r->lock);
}

static tufa_status *ask(repository *r, reload *request) {
    pthread_mutex_lock(&r->lock);
    const bool is_heard = !r->is_frozen;
    reload **last = &r->reloads;
    while (*last) last = &(*last)->next;
    if (is_heard) *last = request;
    wake(r);
    while (is_heard && !request->is_answered) pthread_cond_wait(&r->answered, &r->lock);
    pthread_mutex_unlock(&r->lock);
    return is_heard ? request->answer : status_stopping();
}

tufa_status *manager_set_config(repository *r, str config) {
    return ask(r, &(reload){.encoded = config});
}

tufa_status *repository_reload(repository *r, str encoded) {
    tufa_status *error = ask(r, &(reload){encoded, .is_from_client = true});
    if (error) log_line(LOG_WARNING, "a client's config: %s", tufa_status_message(error));
    else log_line(LOG_INFO, "a client has replaced the config");
    return error;
}

bool manager_has_started(repository *r) { return atomic_load(&r->has_started); }

/* ---- Starting and stopping ---- */

static tufa_status *make_devices(repository *r) {
    const int64_t count = int_max(r->options.devices, 1);
    tufa_options *options;
    TRY(tufa_options_new(&options));
    tufa_status *error = options_set_count(options, "threads", r->options.threads) ?: options_set_count(options, "devices", count)
                             ?: tooling_device_new(options, &r->cores);
    tufa_options_free(options);
    TRY(error);
    for (int i = 0; i < count; i++) {
        placement_device d = {.handle = tooling_device_part(r->cores, i) ?: r->cores,
                              .capacity = int_ceil_div(r->options.budget, count)};
        TRY_ALLOC(d.name = arena_printf(&r->arena, "cpu:%d", i));
        TRY(LIST_PUSH(&r->arena, &r->placement.devices, d));
    }
    return NULL;
}

static tufa_status *start(repository *r) {
    TRY(placement_check(&r->placement));
    TRY(make_devices(r));
    TRY(reconfigure(r, &r->first));
    TRY(reconfigure_find_roots(r));
    TRY(catalog_publish(r));
    r->poll_at = r->options.poll_interval ? clock_now() + r->options.poll_interval : NEVER;
    const int error = pthread_create(&r->thread, NULL, manage, r);
    r->has_thread = !error;
    return error ? status_wrap(status_from_errno(error), "starting a thread") : NULL;
}

tufa_status *manager_start(const manager_options *options, str config, repository **out) {
    repository *r;
    *out = NULL;
    TRY_ALLOC(r = mem_alloc(sizeof *r));
    *r = (repository){
        .options = *options,
        .placement = {plugins, .rules = options->rules, .metrics = options->metrics},
        .first.encoded = config,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .answered = PTHREAD_COND_INITIALIZER,
        /* Or else a steady stream of requests would keep the manager out. */
        .catalog_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
    };
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&r->woken, &steady);
    tufa_status *error = start(r);
    if (error) manager_free(r);
    else *out = r;
    return error;
}

void manager_freeze(repository *r) {
    pthread_mutex_lock(&r->lock);
    r->is_frozen = true;
    wake(r);
    pthread_mutex_unlock(&r->lock);
    if (r->has_thread) pthread_join(r->thread, NULL);
    r->has_thread = false;
}

bool manager_free(repository *r) {
    enum { PATIENCE_MS = 2000 };
    if (!r) return true;
    manager_freeze(r);
    int waited_ms = 0;
    EACH_VERSION(v, r)
        for (; job_is_running(&v->load) || job_is_running(&v->chore); usleep(1000))
            if (waited_ms++ == PATIENCE_MS) return false;
    for (model *m; (m = r->models); mem_free(m)) {
        for (version *v; (v = m->versions); version_free(v)) m->versions = v->next;
        tufa_status_free(m->problem);
        r->models = m->next;
    }
    catalog_free(r->catalog);
    tooling_device_free(r->cores);
    arena_free(&r->config_arena);
    arena_free(&r->arena);
    pthread_cond_destroy(&r->woken);
    mem_free(r);
    return true;
}
