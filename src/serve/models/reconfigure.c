/* Replacing the list of models. */
#include "base/caps.h"
#include "base/file.h"
#include "base/limits.h"
#include "serve/models/state.h"

/* ---- Where a client may point ---- */

static tufa_status *add_root(repository *r, str path) {
    const char *given, *root;
    TRY_ALLOC(given = arena_copy(&r->arena, path.data, path.size));
    TRY(file_resolve(given, &r->arena, &root));
    LIST_EACH(known, &r->roots)
        if (!strcmp(*known, root)) return NULL;
    return LIST_PUSH(&r->arena, &r->roots, root);
}

/* The folder around a model, unless that is the whole file system. */
static tufa_status *add_root_around(repository *r, const char *base_path) {
    const char *slash = strrchr(base_path, '/');
    return add_root(r, slash == base_path ? str_of(base_path)
                                          : (str){base_path, (size_t)(slash - base_path)});
}

tufa_status *reconfigure_find_roots(repository *r) {
    for (str rest = str_of(r->options.roots ?: ""), path; str_next(&rest, ',', &path);)
        if (path.size) TRY(add_root(r, path), "--allowed_model_roots");
    EACH_MODEL(m, r)
        if (!r->options.roots)
            TRY(status_unless_harmless(add_root_around(r, m->config->base_path)));
    return NULL;
}

static tufa_status *check_path(const repository *r, const model_config *config,
                               mem_arena *scratch) {
    EACH_MODEL(m, r)
        if (m->config && !strcmp(m->config->base_path, config->base_path)) return NULL;
    /* The answer is the same whether or not such a path exists. */
    const char *resolved = NULL;
    tufa_status_free(file_resolve(config->base_path, scratch, &resolved));
    LIST_EACH(root, &r->roots)
        if (resolved && file_is_within(resolved, *root)) return NULL;
    return status_new(
        TUFA_PERMISSION_DENIED,
        "model \"%s\": base_path \"%s\" is outside the server's --allowed_model_roots",
        config->name, config->base_path);
}

/* ---- Labels ---- */

static bool is_available(const model *m, int64_t number) {
    EACH_VERSION_OF(v, m)
        if (v->step == STEP_SERVING && v->lease.version == number) return true;
    return false;
}

/* A model that is serving has clients, whom a label must not send to nothing. */
static tufa_status *check_labels(const repository *r, const model *m, const model_config *config) {
    const model_config *current = m->config;
    if (!current) return NULL;
    LIST_EACH(label, &config->labels) {
        bool is_harmless = r->options.allows_early_labels;
        LIST_EACH(old, &current->labels)
            if (!strcmp(old->label, label->label)) is_harmless = old->version == label->version;
        if (!is_harmless && !is_available(m, label->version))
            return status_new(TUFA_FAILED_PRECONDITION,
                              "Request to assign label to version %" PRId64
                              " of model %s, which is not currently available for inference",
                              label->version, m->name);
    }
    return NULL;
}

/* ---- The list ---- */

/* Finds or makes each model. One with no config and no versions is soon dropped again. */
static tufa_status *find_models(repository *r, const models_config *config, model **found) {
    model **link = &r->models;
    LIST_EACH(each, &config->models) {
        while (*link && strcmp((*link)->name, each->name) < 0) link = &(*link)->next;
        if (!*link || strcmp((*link)->name, each->name)) {
            const size_t size = strlen(each->name) + 1;
            model *m;
            TRY_ALLOC(m = mem_zalloc(sizeof *m + size));
            memcpy(m->name, each->name, size);
            m->next = *link;
            *link = m;
        }
        *found++ = *link;
    }
    return NULL;
}

static void set_config(repository *r, model *m, const model_config *config, const reload *request) {
    const model_config *old = m->config;
    m->config = config;
    if (config && !old)
        m->added_by = request->is_from_client || request == &r->first ? request : NULL;
    /* A model that is added again starts afresh. */
    EACH_VERSION_OF(v, m)
        if (config && !old) version_forget_failure(v);
    if (config && config->asks_for_logging && !(old && old->asks_for_logging))
        log_line(LOG_WARNING, "model \"%s\": logging_config is ignored: requests are not logged",
                 m->name);
    if (config) {
        policy_poll(r, m);
        return;
    }
    EACH_VERSION_OF(v, m) v->is_wanted = false;
    tufa_status_free(m->problem);
    m->problem = NULL;
}

/* A field of two bytes can decode to over a hundred, and no real config comes near that. */
static tufa_status *decode(const reload *request, mem_arena *arena, models_config *out) {
    enum { MOST_GROWTH = 16 };
    const size_t cap = request->is_from_client ? MOST_GROWTH * (size_t)LIMIT_RELOAD_BYTES : 0;
    return CAPS_WITHIN(cap, config_decode_models(request->encoded, arena, out));
}

static tufa_status *apply(repository *r, const reload *request, mem_arena *arena) {
    models_config config;
    model **listed;
    TRY(decode(request, arena, &config));
    /* Such as a file that is being rewritten. */
    REQUIRE(config.has_list || request == &r->first, "the config has no model_config_list");
    LIST_EACH(each, &config.models)
        if (request->is_from_client) TRY(check_path(r, each, arena));
    TRY_ALLOC(listed = arena_alloc(arena, config.models.count + 1, sizeof(model *)));
    TRY(find_models(r, &config, listed));
    LIST_EACH(each, &config.models) TRY(check_labels(r, listed[each - config.models.items], each));

    size_t at = 0;
    EACH_MODEL(m, r) set_config(r, m, m == listed[at] ? &config.models.items[at++] : NULL, request);
    return NULL;
}

tufa_status *reconfigure(repository *r, const reload *request) {
    mem_arena arena = {0};
    tufa_status *error = apply(r, request, &arena);
    arena_free(error ? &arena : &r->config_arena);
    if (!error) r->config_arena = arena;
    return error;
}

static tufa_status *explain_unless_available(const model *m) {
    const tufa_status *reason = NULL;
    EACH_VERSION_OF(v, m) {
        if (v->step == STEP_SERVING) return NULL;
        if (v->is_wanted && !reason) reason = version_trouble(v);
    }
    if (!reason) reason = m->problem;
    return status_wrap(reason
                           ? status_verbatim(tufa_status_code(reason), tufa_status_message(reason))
                           : status_new(TUFA_NOT_FOUND, "its policy chooses no version"),
                       "model \"%s\" did not become available", m->name);
}

/* The first models hold the ports shut, which one that is stuck must not do to the others. */
static bool is_awaited(repository *r, const reload *request, const version *v) {
    if (!version_is_arriving(v)) return false;
    if (request != &r->first || !version_is_overdue(v)) return true;
    EACH_VERSION(other, r)
        if (other->step == STEP_SERVING) return false;
    return true;
}

bool reconfigure_is_settled(repository *r, const reload *request, tufa_status **out) {
    EACH_MODEL(m, r)
        EACH_VERSION_OF(v, m)
            if (m->added_by && is_awaited(r, request, v)) return false;
    *out = NULL;
    EACH_MODEL(m, r) {
        if (m->added_by != request) continue;
        m->added_by = NULL;
        if (!*out && m->config) *out = explain_unless_available(m);
    }
    return true;
}
