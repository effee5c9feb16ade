/* A version's way from being wanted to having gone. Whatever takes long is a job, on a thread of
 * its own. */
#include "base/clock.h"
#include "serve/models/state.h"

#define FIRST_PAUSE SECOND
#define LISTED_AFTER_END (SECOND * 24 * 60 * 60)

static tufa_status *name_version(version *v, const char *name, const char *base_path,
                                 const char *folder) {
    TRY_ALLOC(v->claim.model = v->lease.name = arena_strdup(&v->arena, name));
    TRY_ALLOC(v->claim.source = arena_strdup(&v->arena, base_path));
    TRY_ALLOC(v->folder = arena_strdup(&v->arena, folder));
    return NULL;
}

tufa_status *version_new(repository *r, const char *name, const char *base_path, int64_t number,
                         const char *folder, version **out) {
    version *v;
    TRY_ALLOC(v = mem_zalloc(sizeof *v));
    v->repository = r;
    v->lease.version = number;
    tufa_status *error = name_version(v, name, base_path, folder);
    if (error) version_free(v);
    else *out = v;
    return error;
}

void version_free(version *v) {
    if (version_has_job(v)) {
        pthread_join(v->job.thread, NULL);
        tufa_status_free(v->job.result);
    }
    placement_unreserve(&v->repository->placement, &v->claim);
    tufa_status_free(v->claim.refusal);
    tufa_status_free(v->failure);
    arena_free(&v->admitted.arena);
    arena_free(&v->arena);
    mem_free(v);
}

bool version_has_job(const version *v) {
    return v->step == STEP_ADMITTING || v->step == STEP_LOADING || v->step == STEP_UNLOADING;
}

bool version_is_arriving(const version *v) {
    const bool has_no_room = v->step == STEP_WAITING && v->claim.refusal;
    return v->is_wanted && !v->failure && v->step != STEP_SERVING && !has_no_room;
}

/* ---- Endings ---- */

static void end(version *v) {
    placement_unreserve(&v->repository->placement, &v->claim);
    tufa_status_free(v->claim.refusal);
    v->claim.refusal = NULL;
    arena_free(&v->admitted.arena);
    v->step = STEP_ENDED;
    v->ended_at = clock_now();
}

/* Takes over the error. Each pause is twice the one before. */
static void fail(version *v, tufa_status *error) {
    const manager_options *options = &v->repository->options;
    end(v);
    tufa_status_free(v->failure);
    v->failure = error;
    const int64_t pause =
        int_clamp(options->longest_pause, 0, FIRST_PAUSE << int_min(v->failure_count++, 30));
    const bool gives_up = options->retries >= 0 && v->failure_count > options->retries;
    v->retry_at = gives_up ? 0 : v->ended_at + pause;
    if (gives_up)
        VERSION_LOG(LOG_ERROR, v, "failed, and waits for its files to change: %s",
                    tufa_status_message(error));
    else
        VERSION_LOG(LOG_ERROR, v, "failed, and is tried again in %g s: %s", (double)pause / SECOND,
                    tufa_status_message(error));
}

/* ---- Jobs ---- */

static void *run_job(void *context) {
    version *v = context;
    v->job.result = v->job.work(v);
    return_spare_memory();
    atomic_store(&v->job.is_done, true);
    manager_wake(v->repository);
    return NULL;
}

static int64_t *jobs_like(repository *r, version_step step) {
    return step == STEP_UNLOADING ? &r->unloads : &r->loads;
}

/* Unless too many are running. */
static void start_job(version *v, version_step step, tufa_status *(*work)(version *v)) {
    repository *r = v->repository;
    int64_t *running = jobs_like(r, step);
    if (*running >= (step == STEP_UNLOADING ? r->options.most_unloads : r->options.most_loads))
        return;
    v->job.work = work;
    atomic_store(&v->job.is_done, false);
    const int error = pthread_create(&v->job.thread, NULL, run_job, v);
    if (!error) {
        v->step = step;
        ++*running;
        return;
    }
    if (step == STEP_UNLOADING) end(v);
    else fail(v, status_wrap(status_from_errno(error), "starting a thread"));
    manager_wake(r);
}

static void finish_job(version *v) {
    repository *r = v->repository;
    pthread_join(v->job.thread, NULL);
    --*jobs_like(r, v->step);
    tufa_status *error = v->job.result;
    if (v->step == STEP_UNLOADING) {
        end(v);
        VERSION_LOG(LOG_INFO, v, "is unloaded");
    } else if (v->step == STEP_LOADING) {
        error = placement_bind(&r->placement, &v->claim, error);
    } else {
        v->claim.bytes = v->admitted.bytes;
        v->claim.weight_bytes = v->admitted.weight_bytes;
        v->step = STEP_WAITING;
    }
    if (error) fail(v, error);
}

/* ---- Steps ---- */

static void follow_policy(const model *m, version *v, int64_t now) {
    const bool is_due = !v->failure || (v->retry_at && v->retry_at <= now);
    const bool is_in_line =
        v->step == STEP_QUEUED || v->step == STEP_WAITING || v->step == STEP_PLACED;
    if (v->step == STEP_ENDED && v->is_wanted && is_due) v->step = STEP_QUEUED;
    else if (is_in_line && !v->is_wanted) end(v);
    else if (v->step == STEP_SERVING && policy_lets_go(m, v)) v->step = STEP_RETIRING;
}

static tufa_status *place_waiting(repository *r, mem_arena *scratch) {
    LIST(placement_claim *) claims = {0};
    LIST(version *) newcomers = {0};
    EACH_VERSION(v, r) {
        if (v->step != STEP_WAITING) continue;
        TRY(LIST_PUSH(scratch, &claims, &v->claim));
        if (!v->claim.refusal) TRY(LIST_PUSH(scratch, &newcomers, v));
    }
    placement_place(&r->placement, claims.items, claims.count);
    LIST_EACH(claim, &claims)
        if ((*claim)->device) CONTAINER_OF(*claim, version, claim)->step = STEP_PLACED;
    LIST_EACH(v, &newcomers)
        if ((*v)->claim.refusal)
            VERSION_LOG(LOG_WARNING, *v, "waits: %s", tufa_status_message((*v)->claim.refusal));
    return NULL;
}

static void forget_what_is_old(repository *r, int64_t now) {
    for (model **at = &r->models, *m; (m = *at);) {
        for (version **link = &m->versions, *v; (v = *link);) {
            if (v->step != STEP_ENDED || v->is_wanted || now - v->ended_at < LISTED_AFTER_END) {
                link = &v->next;
                continue;
            }
            *link = v->next;
            version_forget_metrics(v);
            version_free(v);
        }
        if (m->config || m->versions) at = &m->next;
        else {
            *at = m->next;
            mem_free(m);
        }
    }
}

static void finish_jobs(repository *r, model *m) {
    bool has_news = false;
    EACH_VERSION_OF(v, m) {
        if (!version_has_job(v) || !atomic_load(&v->job.is_done)) continue;
        const bool had_failed = v->failure;
        finish_job(v);
        has_news |= had_failed != (v->failure != NULL);
    }
    if (has_news) policy_poll(r, m); /* a stand-in is needed, or is no longer */
}

int64_t life_advance(repository *r) {
    EACH_MODEL(m, r) finish_jobs(r, m);
    const int64_t now = clock_now();
    EACH_MODEL(m, r) EACH_VERSION_OF(v, m) follow_policy(m, v, now);
    mem_arena scratch = {0};
    tufa_status_free(place_waiting(r, &scratch));
    arena_free(&scratch);
    /* One that has just found no room may let an old one go. */
    EACH_MODEL(m, r) EACH_VERSION_OF(v, m) follow_policy(m, v, now);
    forget_what_is_old(r, now);

    EACH_VERSION(v, r)
    if (v->step == STEP_PLACED) start_job(v, STEP_LOADING, version_load);
    int64_t next_retry = 0;
    EACH_VERSION(v, r) {
        if (v->step == STEP_QUEUED) start_job(v, STEP_ADMITTING, version_admit);
        if (v->step == STEP_DRAINING && !atomic_load(&v->users))
            start_job(v, STEP_UNLOADING, version_unload);
        if (v->step == STEP_ENDED && v->is_wanted && v->failure && v->retry_at)
            next_retry = next_retry ? int_min(next_retry, v->retry_at) : v->retry_at;
    }
    return next_retry;
}
