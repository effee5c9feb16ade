/* A version's way from being wanted to having gone. Whatever takes long is a job, on a thread of
 * its own. */
#include "base/clock.h"
#include "serve/models/state.h"

#define FIRST_PAUSE SECOND
#define OVERDUE_AFTER (SECOND * 20)
#define LISTED_AFTER_END (SECOND * 24 * 60 * 60)

enum { MOST_LINGERING = 16 }; /* glibc has few more heaps than that on a small machine */

tufa_status *version_new(repository *r, const char *name, const char *base_path, int64_t number,
                         const char *folder, version **out) {
    version *v;
    TRY_ALLOC(*out = v =
                  mem_zalloc(sizeof *v + strlen(name) + strlen(base_path) + strlen(folder) + 3));
    char *source = stpcpy(v->strings, name) + 1, *own_folder = stpcpy(source, base_path) + 1;
    stpcpy(own_folder, folder);
    v->repository = r;
    v->folder = own_folder;
    v->lease = (repository_lease){.name = v->strings, .version = number};
    v->claim = (placement_claim){.model = v->strings, .source = source};
    return NULL;
}

static void let_go(version *v) {
    v->repository->lingering -= v->load.has_thread && v->load.request.lingers;
    job_dismiss(&v->load);
    job_dismiss(&v->chore);
    placement_unreserve(&v->repository->placement, &v->claim);
    tufa_status_free(v->claim.refusal);
    v->claim.refusal = NULL;
    arena_free(&v->admitted.arena);
}

void version_free(version *v) {
    let_go(v);
    version_forget_metrics(v);
    tufa_status_free(v->failure);
    mem_free(v);
}

void version_forget_failure(version *v) {
    tufa_status_free(v->failure);
    v->failure = NULL;
    v->failure_count = 0;
}

bool version_is_arriving(const version *v) {
    const bool has_no_room = v->step == STEP_WAITING && v->claim.refusal;
    return v->is_wanted && !v->failure && v->step != STEP_SERVING && !has_no_room;
}

/* ---- Endings ---- */

static void end(version *v) {
    let_go(v);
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
    v->retry_at = gives_up ? NEVER : v->ended_at + pause;
    if (gives_up)
        VERSION_LOG(LOG_ERROR, v, "failed, and waits for its files to change: %s",
                    tufa_status_message(error));
    else
        VERSION_LOG(LOG_ERROR, v, "failed, and is tried again in %g s: %s", (double)pause / SECOND,
                    tufa_status_message(error));
}

/* ---- Jobs ---- */

static void announce(void *context) { manager_wake(((version *)context)->repository); }

/* NULL for a step that has none. */
static job *job_of(version *v, version_step step) {
    if (step == STEP_LOADING) return &v->load;
    return step == STEP_ADMITTING || step == STEP_UNLOADING ? &v->chore : NULL;
}

bool version_is_overdue(const version *v) {
    return job_of((version *)v, v->step) && v->overdue_at <= clock_now();
}

/* How many more jobs may start. */
typedef struct {
    int64_t loads, unloads;
} vacancies;

static int64_t *vacancies_for(vacancies *left, version_step step) {
    return step == STEP_UNLOADING ? &left->unloads : &left->loads;
}

static vacancies count_vacancies(const repository *r) {
    vacancies left = {r->options.most_loads, r->options.most_unloads};
    EACH_VERSION(v, r)
        if (job_of(v, v->step) && !version_is_overdue(v)) --*vacancies_for(&left, v->step);
    return left;
}

static void start_job(version *v, version_step step, tufa_status *(*work)(void *context),
                      vacancies *left) {
    repository *r = v->repository;
    if (*vacancies_for(left, step) <= 0) return;
    const bool lingers = step == STEP_LOADING && r->lingering < MOST_LINGERING;
    tufa_status *error = job_start(job_of(v, step), (job_request){work, announce, v, lingers});
    if (!error) {
        v->step = step;
        v->overdue_at = clock_now() + OVERDUE_AFTER;
        --*vacancies_for(left, step);
        r->lingering += lingers;
        return;
    }
    fail(v, error); /* which unloads it too */
    manager_wake(r);
}

static void finish_job(version *v) {
    repository *r = v->repository;
    tufa_status *error = job_collect(job_of(v, v->step));
    if (v->step == STEP_UNLOADING) {
        end(v);
        VERSION_LOG(LOG_INFO, v, "is unloaded");
    } else if (v->step == STEP_LOADING) {
        error = placement_bind(&r->placement, &v->claim, error);
    } else {
        v->claim.bytes = v->admitted.bytes;
        v->claim.settled_bytes = v->admitted.settled_bytes;
        v->claim.weight_bytes = v->admitted.weight_bytes;
        v->step = STEP_WAITING;
    }
    if (error) fail(v, error);
}

/* ---- Steps ---- */

static void follow_policy(const model *m, version *v, int64_t now) {
    const bool is_due = !v->failure || v->retry_at <= now;
    const bool is_in_line =
        v->step == STEP_QUEUED || v->step == STEP_WAITING || v->step == STEP_PLACED;
    if (v->step == STEP_ENDED && v->is_wanted && is_due) v->step = STEP_QUEUED;
    else if (is_in_line && !v->is_wanted) end(v);
    else if (v->step == STEP_SERVING && policy_lets_go(m, v)) v->step = STEP_RETIRING;
}

static void follow_policies(const repository *r, int64_t now) {
    EACH_MODEL(m, r)
        EACH_VERSION_OF(v, m) follow_policy(m, v, now);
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
        if (!job_of(v, v->step) || job_is_running(job_of(v, v->step))) continue;
        const bool had_failed = v->failure;
        finish_job(v);
        has_news |= had_failed != (v->failure != NULL);
    }
    if (has_news) policy_poll(r, m); /* a stand-in is needed, or is no longer */
}

int64_t life_advance(repository *r) {
    EACH_MODEL(m, r) finish_jobs(r, m);
    const int64_t now = clock_now();
    follow_policies(r, now);
    mem_arena scratch = {0};
    tufa_status_free(place_waiting(r, &scratch));
    arena_free(&scratch);
    /* One that has just found no room may let an old one go. */
    follow_policies(r, now);
    forget_what_is_old(r, now);

    vacancies left = count_vacancies(r);
    /* A rehearsal's memory is outside the budget, so it had better come before that is used up. */
    EACH_VERSION(v, r)
        if (v->step == STEP_QUEUED) start_job(v, STEP_ADMITTING, version_admit, &left);
    int64_t next = NEVER;
    EACH_VERSION(v, r) {
        if (v->step == STEP_PLACED) start_job(v, STEP_LOADING, version_load, &left);
        if (v->step == STEP_DRAINING && !atomic_load(&v->users))
            start_job(v, STEP_UNLOADING, version_unload, &left);
        if (v->step == STEP_ENDED && v->is_wanted && v->failure) next = int_min(next, v->retry_at);
        if (job_of(v, v->step) && v->overdue_at > now) next = int_min(next, v->overdue_at);
    }
    return next;
}
