/* What a repository is made of. It all belongs to the manager's thread, except where a comment says
 * otherwise; requests see only the catalog, which that thread replaces whole. */
#pragma once

#include <pthread.h>

#include "serve/config/models.h"
#include "serve/log.h"
#include "serve/models/job.h"
#include "serve/models/manager.h"
#include "serve/placement/placement.h"

#define NEVER INT64_MAX

/* A version is at one step at a time, so at most one job ever runs for it. */
typedef enum {
    STEP_QUEUED,
    STEP_ADMITTING, /* a job */
    STEP_WAITING, /* for room on a device */
    STEP_PLACED,
    STEP_LOADING, /* a job */
    STEP_SERVING,
    STEP_RETIRING, /* still in the catalog */
    STEP_DRAINING, /* still leased */
    STEP_UNLOADING, /* a job */
    STEP_ENDED,
} version_step;

/* What admission found out, for the load that follows. */
typedef struct {
    mem_arena arena;
    const char *path; /* of the model */
    uint64_t fingerprint; /* of its files, beforehand */
    bool is_batched;
    config_batching batching;
    int64_t bytes, settled_bytes, weight_bytes; /* as in a claim */
} admission;

typedef struct version {
    repository_lease lease;
    atomic_size_t users; /* leases, and one for the catalog; any thread may change it */
    repository *repository;
    const char *folder;

    version_step step;
    bool is_wanted;
    tufa_status *failure; /* of the last try, until one succeeds */
    int64_t failure_count, retry_at, ended_at; /* retry_at may be NEVER */
    int64_t overdue_at; /* of the job that is running */
    placement_claim claim;

    /* While a job runs, these and the lease's servable are its own. */
    admission admitted;
    tufa_model *model;
    job load, chore; /* the second admits or unloads */

    struct version *next;
    char strings[];
} version;

typedef struct model {
    const model_config *config; /* NULL once the config has dropped it */
    const struct reload *added_by; /* until that is answered */
    tufa_status *problem; /* with its folder */
    version *versions; /* the highest first */
    struct model *next;
    char name[];
} model;

#define EACH_MODEL(m, r) for (model *m = (r)->models; m; m = m->next)
#define EACH_VERSION_OF(v, m) for (version *v = (m)->versions; v; v = v->next)
#define EACH_VERSION(v, r)   \
    EACH_MODEL(v##_model, r) \
        EACH_VERSION_OF(v, v##_model)

/* A log line that starts by naming a version. */
#define VERSION_LOG(level, v, format, ...)                                       \
    log_line(level, "model \"%s\" version %" PRId64 " " format, (v)->lease.name, \
             (v)->lease.version __VA_OPT__(, ) __VA_ARGS__)

/* A new config, on the stack of the thread that waits for its answer. */
typedef struct reload {
    str encoded;
    bool is_from_client;
    bool is_applied, is_answered;
    tufa_status *answer;
    struct reload *next;
} reload;

typedef LIST(const char *) path_list;

struct repository {
    manager_options options; /* never changes */
    mem_arena arena;
    path_list roots;
    tooling_device *cores;
    placement placement;

    mem_arena config_arena;
    model *models; /* in order of name */
    reload first; /* the config that it started with */
    int64_t poll_at; /* or NEVER */
    int64_t lingering; /* threads of loads */

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* for the next five */
    pthread_cond_t woken, answered;
    bool has_news, is_frozen;
    reload *reloads; /* that the manager has not yet taken */

    pthread_rwlock_t catalog_lock;
    struct catalog *catalog;
    atomic_bool has_started;
};

/* Has the manager look at everything again. Any thread may call it. */
void manager_wake(repository *r);

/* ---- reconfigure.c ---- */

tufa_status *reconfigure_find_roots(repository *r);

/* It changes nothing if the config is refused. */
tufa_status *reconfigure(repository *r, const reload *request);

/* False while a model that this request added, or another that still waits, is on its first try.
 * Otherwise *out is why one of its own is not available, or NULL. */
bool reconfigure_is_settled(repository *r, const reload *request, tufa_status **out);

/* ---- policy.c ---- */

/* Looks at the model's folder, and decides which versions are wanted. */
void policy_poll(repository *r, model *m);

/* For a version that is serving. */
bool policy_lets_go(const model *m, const version *v);

/* ---- life.c ---- */

tufa_status *version_new(repository *r, const char *name, const char *base_path, int64_t number,
                         const char *folder, version **out);
void version_free(version *v);
void version_forget_failure(version *v);

/* True if it is wanted, has not failed, and is on its way to serving without waiting for room. */
bool version_is_arriving(const version *v);

/* True if its job has run so long that nothing else should wait for it. It may never end. */
bool version_is_overdue(const version *v);

/* Why it is not serving, or NULL. */
static inline const tufa_status *version_trouble(const version *v) {
    return v->step == STEP_WAITING && v->claim.refusal ? v->claim.refusal : v->failure;
}

/* Takes every version as far as it can go now. Gives the time at which one may go further with no
 * news, or NEVER. */
int64_t life_advance(repository *r);

/* ---- admit.c and load.c: the jobs, whose context is the version ---- */

tufa_status *version_admit(void *context);
tufa_status *version_load(void *context);
tufa_status *version_unload(void *context);

/* A count of 0 leaves the option as it is. */
tufa_status *options_set_count(tufa_options *options, const char *name, int64_t count);

/* For loading the version on this device. The caller frees *out, even on failure. */
tufa_status *version_options(const version *v, const placement_device *d, tufa_options **out);

void version_count_load(const version *v, bool is_success);
void version_forget_metrics(const version *v);

extern const placement_plugin plugin_load;

/* ---- repository.c ---- */

/* Shows requests the versions as they now are. On failure they go on seeing the old ones. */
tufa_status *catalog_publish(repository *r);
void catalog_free(struct catalog *c);
