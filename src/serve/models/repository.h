/* The models that a server holds, as requests see them. Every function is safe between threads, and
 * errors have TensorFlow Serving's codes and words. */
#pragma once

#include "base/list.h"
#include "serve/predict/servable.h"

typedef struct repository repository;

/* With neither a version nor a label, it means the highest version that is available. */
typedef struct {
    str name;
    bool has_version;
    int64_t version;
    str label; /* empty for none */
} repository_spec;

/* A version, which stays loaded until it is released. */
typedef struct {
    servable *servable;
    const char *name;
    int64_t version;
} repository_lease;

/* Neither waits for a load or does an unload, so an I/O thread may call them. Any thread may
 * release a lease, or NULL. */
tufa_status *repository_acquire(repository *r, const repository_spec *spec,
                                const repository_lease **out);
void repository_release(const repository_lease *lease);

/* Numbered as in ModelVersionStatus. */
typedef enum {
    VERSION_START = 10,
    VERSION_LOADING = 20,
    VERSION_AVAILABLE = 30,
    VERSION_UNLOADING = 40,
    VERSION_END = 50,
} version_state;

typedef struct {
    int64_t version;
    version_state state;
    tufa_code code; /* with the message, why it failed or what it waits for */
    const char *message; /* "" if all is well */
    const char *device; /* where it is placed, or "" */
    int64_t memory_bytes; /* as estimated; 0 if it has not been */
} version_status;

/* The highest version first. */
typedef LIST(version_status) version_statuses;

/* Of the version that the spec names, or else of all. */
tufa_status *repository_status(repository *r, const repository_spec *spec, mem_arena *arena,
                               version_statuses *out);

typedef struct {
    const char *label;
    int64_t version;
} version_label;

typedef struct {
    const char *name;
    const char *problem; /* why no version can be found, or "" */
    version_statuses versions;
    LIST(version_label) labels;
} model_listing;

typedef LIST(model_listing) model_listings;

/* The configured models, in order of name. */
tufa_status *repository_list(repository *r, mem_arena *arena, model_listings *out);

/* True once manager_has_started, and while some version
 * is available or no model is configured. One bad model does not make a server unready. */
bool repository_is_ready(repository *r);

/* Replaces the list of models with an encoded ModelServerConfig from a client, whose paths must lie
 * under the allowed roots. It waits until each new model has had its first try, and fails if one is
 * not then available; so it is not for an I/O thread. */
tufa_status *repository_reload(repository *r, str encoded);
