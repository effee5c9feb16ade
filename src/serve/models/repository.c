/* The catalog: a copy of what requests need to know, which they read under a shared lock. */
#include <stdlib.h>

#include "serve/models/state.h"

typedef struct {
    model_listing listing;
    bool is_configured;
    LIST(version *) serving; /* the highest first */
} catalog_model;

typedef struct catalog {
    mem_arena arena;
    LIST(catalog_model) models; /* in order of name */
    bool is_of_use; /* a version is serving, or no model is configured */
} catalog;

/* ---- Copies ---- */

static tufa_status *add_status(version_status status, mem_arena *arena, version_statuses *out) {
    TRY_ALLOC(status.message = arena_strdup(arena, status.message));
    TRY_ALLOC(status.device = arena_strdup(arena, status.device));
    return LIST_PUSH(arena, out, status);
}

static tufa_status *start_listing(const char *name, const char *problem,
                                  const version_label *labels, size_t label_count, mem_arena *arena,
                                  model_listing *out) {
    *out = (model_listing){0};
    TRY_ALLOC(out->name = arena_strdup(arena, name));
    TRY_ALLOC(out->problem = arena_strdup(arena, problem));
    for (size_t i = 0; i < label_count; i++) {
        version_label label = labels[i];
        TRY_ALLOC(label.label = arena_strdup(arena, label.label));
        TRY(LIST_PUSH(arena, &out->labels, label));
    }
    return NULL;
}

/* ---- Publishing ---- */

static version_status status_of(const version *v) {
    static const version_state states[] = {
        [STEP_QUEUED] = VERSION_START,        [STEP_ADMITTING] = VERSION_LOADING,
        [STEP_WAITING] = VERSION_START,       [STEP_PLACED] = VERSION_LOADING,
        [STEP_LOADING] = VERSION_LOADING,     [STEP_SERVING] = VERSION_AVAILABLE,
        [STEP_RETIRING] = VERSION_UNLOADING,  [STEP_DRAINING] = VERSION_UNLOADING,
        [STEP_UNLOADING] = VERSION_UNLOADING, [STEP_ENDED] = VERSION_END,
    };
    const tufa_status *trouble = version_trouble(v);
    return (version_status){v->lease.version,
                            states[v->step],
                            trouble ? tufa_status_code(trouble) : TUFA_OK,
                            trouble ? tufa_status_message(trouble) : "",
                            v->claim.device ? v->claim.device->name : "",
                            v->claim.bytes};
}

/* A number has two versions when a model has moved to another folder. */
static bool is_superseded(const model *m, const version *v) {
    if (v->step != STEP_ENDED || v->is_wanted) return false;
    EACH_VERSION_OF(other, m)
        if (other->lease.version == v->lease.version &&
            (other->step != STEP_ENDED || other->is_wanted || other->ended_at > v->ended_at))
            return true;
    return false;
}

static tufa_status *add_model(catalog *c, const model *m) {
    catalog_model entry = {.is_configured = m->config};
    TRY(start_listing(m->name, m->problem ? tufa_status_message(m->problem) : "",
                      m->config ? m->config->labels.items : NULL,
                      m->config ? m->config->labels.count : 0, &c->arena, &entry.listing));
    EACH_VERSION_OF(v, m) {
        if (!is_superseded(m, v)) TRY(add_status(status_of(v), &c->arena, &entry.listing.versions));
        if (v->step == STEP_SERVING) TRY(LIST_PUSH(&c->arena, &entry.serving, v));
    }
    return LIST_PUSH(&c->arena, &c->models, entry);
}

static tufa_status *fill(catalog *c, const repository *r) {
    bool has_models = false;
    EACH_MODEL(m, r) TRY(add_model(c, m));
    LIST_EACH(entry, &c->models) {
        has_models |= entry->is_configured;
        c->is_of_use |= entry->serving.count > 0;
    }
    c->is_of_use |= !has_models;
    return NULL;
}

void catalog_free(catalog *c) {
    if (c) arena_free(&c->arena);
    mem_free(c);
}

tufa_status *catalog_publish(repository *r) {
    catalog *fresh, *old = r->catalog;
    TRY_ALLOC(fresh = mem_zalloc(sizeof *fresh));
    tufa_status *error = fill(fresh, r);
    if (error) {
        catalog_free(fresh);
        return error;
    }
    pthread_rwlock_wrlock(&r->catalog_lock);
    r->catalog = fresh;
    pthread_rwlock_unlock(&r->catalog_lock);
    catalog_free(old);
    EACH_VERSION(v, r) {
        if (v->step != STEP_RETIRING) continue;
        v->step = STEP_DRAINING;
        repository_release(&v->lease);
    }
    return NULL;
}

/* ---- Reading ---- */

#define READING(r, call)                           \
    ({                                             \
        pthread_rwlock_rdlock(&(r)->catalog_lock); \
        __typeof__(call) result = (call);          \
        pthread_rwlock_unlock(&(r)->catalog_lock); \
        result;                                    \
    })

static int by_name(const void *name, const void *entry) {
    return str_compare(*(const str *)name, str_of(((const catalog_model *)entry)->listing.name));
}

/* A model that is not there has no versions. */
static const catalog_model *find_model(const catalog *c, str name) {
    static const catalog_model none = {.listing.problem = ""};
    if (!c->models.count) return &none;
    return bsearch(&name, c->models.items, c->models.count, sizeof none, by_name) ?: &none;
}

static tufa_status *resolve_label(const catalog_model *m, repository_spec *spec) {
    if (!spec->label.size) return NULL;
    LIST_EACH(each, &m->listing.labels) {
        if (!str_is(spec->label, each->label)) continue;
        spec->has_version = true;
        spec->version = each->version;
        return NULL;
    }
    return status_invalid("Unrecognized servable version label: %.*s", STR_ARGS(spec->label));
}

static tufa_status *acquire(const catalog *c, repository_spec spec, const repository_lease **out) {
    REQUIRE(spec.name.size, "ModelSpec has no name specified.");
    const catalog_model *m = find_model(c, spec.name);
    TRY(resolve_label(m, &spec));
    LIST_EACH(v, &m->serving) {
        if (spec.has_version && (*v)->lease.version != spec.version) continue;
        atomic_fetch_add_explicit(&(*v)->users, 1, memory_order_relaxed);
        *out = &(*v)->lease;
        return NULL;
    }
    if (!spec.has_version)
        return status_new(TUFA_NOT_FOUND, "Servable not found for request: Latest(%.*s)",
                          STR_ARGS(spec.name));
    return status_new(TUFA_NOT_FOUND, "Servable not found for request: Specific(%.*s, %" PRId64 ")",
                      STR_ARGS(spec.name), spec.version);
}

tufa_status *repository_acquire(repository *r, const repository_spec *spec,
                                const repository_lease **out) {
    *out = NULL;
    return READING(r, acquire(r->catalog, *spec, out));
}

void repository_release(const repository_lease *lease) {
    if (!lease) return;
    version *v = CONTAINER_OF(lease, version, lease);
    repository *r = v->repository;
    if (atomic_fetch_sub(&v->users, 1) == 1) manager_wake(r);
}

static tufa_status *list_versions(const catalog *c, repository_spec spec, mem_arena *arena,
                                  version_statuses *out) {
    const catalog_model *m = find_model(c, spec.name);
    TRY(resolve_label(m, &spec));
    LIST_EACH(status, &m->listing.versions)
        if (!spec.has_version || status->version == spec.version)
            TRY(add_status(*status, arena, out));
    if (out->count) return NULL;
    if (spec.has_version)
        return status_new(TUFA_NOT_FOUND, "Could not find version %" PRId64 " of model %.*s",
                          spec.version, STR_ARGS(spec.name));
    return status_new(TUFA_NOT_FOUND, "Could not find any versions of model %.*s",
                      STR_ARGS(spec.name));
}

tufa_status *repository_status(repository *r, const repository_spec *spec, mem_arena *arena,
                               version_statuses *out) {
    *out = (version_statuses){0};
    return READING(r, list_versions(r->catalog, *spec, arena, out));
}

static tufa_status *list_models(const catalog *c, mem_arena *arena, model_listings *out) {
    LIST_EACH(m, &c->models) {
        if (!m->is_configured) continue;
        const model_listing *from = &m->listing;
        model_listing copy;
        TRY(start_listing(from->name, from->problem, from->labels.items, from->labels.count, arena,
                          &copy));
        LIST_EACH(status, &from->versions) TRY(add_status(*status, arena, &copy.versions));
        TRY(LIST_PUSH(arena, out, copy));
    }
    return NULL;
}

tufa_status *repository_list(repository *r, mem_arena *arena, model_listings *out) {
    *out = (model_listings){0};
    return READING(r, list_models(r->catalog, arena, out));
}

bool repository_is_ready(repository *r) {
    return manager_has_started(r) && READING(r, r->catalog->is_of_use);
}
