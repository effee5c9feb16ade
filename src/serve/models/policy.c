/* Which versions of a model should be loaded, and when another may go. */
#include <stdlib.h>

#include "base/clock.h"
#include "serve/models/folders.h"
#include "serve/models/state.h"

static version *find_version(const model *m, const char *folder) {
    EACH_VERSION_OF(v, m)
        if (!strcmp(v->folder, folder)) return v;
    return NULL;
}

static tufa_status *add_version(repository *r, model *m, const found_version *found,
                                version **out) {
    TRY(version_new(r, m->name, m->config->base_path, found->number, found->folder, out));
    version **link = &m->versions;
    while (*link && (*link)->lease.version > found->number) link = &(*link)->next;
    (*out)->next = *link;
    *link = *out;
    return NULL;
}

static int highest_first(const void *left, const void *right) {
    const found_version *a = left, *b = right;
    return a->number == b->number ? strcmp(a->folder, b->folder) : a->number < b->number ? 1 : -1;
}

static bool is_allowed(const model_config *config, int64_t number) {
    for (size_t i = 0; i < config->specific_count; i++)
        if (config->specific[i] == number) return true;
    return !config->is_specific;
}

static bool is_serving_above(const model *m, int64_t number) {
    EACH_VERSION_OF(v, m)
        if (v->step == STEP_SERVING && v->lease.version > number) return true;
    return false;
}

/* A version that has failed stays wanted, but the one below stands in for it. None stands in for a
 * version that is still serving from a folder that has gone. */
static tufa_status *choose(repository *r, model *m, const found_versions *found) {
    EACH_VERSION_OF(v, m) v->is_wanted = false;
    int64_t good = 0, failed = 0;
    LIST_EACH(each, found) {
        if (good == m->config->latest) break;
        if (!is_allowed(m->config, each->number)) continue;
        if (each > found->items && each[-1].number == each->number) continue;
        if (!good && failed >= m->config->latest && is_serving_above(m, each->number)) break;
        version *v = find_version(m, each->folder);
        if (!v && failed - m->config->latest >= FOLDERS_MOST_STAND_INS) continue;
        if (!v) TRY(add_version(r, m, each, &v));
        v->is_wanted = true;
        ++*(v->failure ? &failed : &good);
    }
    return NULL;
}

static tufa_status *explain_absence(const model_config *config, const found_versions *found,
                                    mem_arena *scratch) {
    for (size_t i = 0; i < config->specific_count; i++) {
        bool is_there = false;
        LIST_EACH(each, found) is_there |= each->number == config->specific[i];
        if (!is_there)
            return status_new(TUFA_NOT_FOUND, "%s has no version %" PRId64, config->base_path,
                              config->specific[i]);
    }
    if (found->count) return NULL;
    const char *stray = arena_printf(scratch, "%s/saved_model.pb", config->base_path);
    return status_new(
        TUFA_NOT_FOUND, "%s has no versions, which are folders named by a number%s",
        config->base_path,
        stray && file_kind_of(stray)
            ? "; it is a SavedModel itself, so move what it holds into a folder named 1"
            : "");
}

/* A folder that cannot be read changes nothing, since it may be a mount that will be back. */
static tufa_status *look(repository *r, model *m, mem_arena *scratch) {
    found_versions found = {0};
    TRY(folders_find_versions(m->config->base_path, scratch, &found));
    if (found.count) qsort(found.items, found.count, sizeof *found.items, highest_first);
    TRY(choose(r, m, &found));
    return explain_absence(m->config, &found, scratch);
}

static void retry_if_changed(version *v) {
    if (v->step != STEP_ENDED || !v->failure || !v->is_wanted) return;
    if (folders_fingerprint(v->folder) == v->admitted.fingerprint) return;
    v->failure_count = 0;
    v->retry_at = clock_now();
}

void policy_poll(repository *r, model *m) {
    if (!m->config) return;
    mem_arena scratch = {0};
    tufa_status *problem = look(r, m, &scratch);
    arena_free(&scratch);
    if (problem &&
        (!m->problem || strcmp(tufa_status_message(problem), tufa_status_message(m->problem))))
        log_line(LOG_WARNING, "model \"%s\": %s", m->name, tufa_status_message(problem));
    tufa_status_free(m->problem);
    m->problem = problem;
    EACH_VERSION_OF(v, m) retry_if_changed(v);
}

/* New versions load first. One that has failed or has no room keeps back only the last version that
 * is serving, and that which has its own number. */
bool policy_lets_go(const model *m, const version *v) {
    if (v->is_wanted) return false;
    bool has_successor = false, has_substitute = false;
    EACH_VERSION_OF(other, m) {
        if (version_is_arriving(other)) return false;
        const bool is_serving = other->step == STEP_SERVING;
        if (other->is_wanted && !is_serving && other->lease.version == v->lease.version)
            return false;
        has_successor |= other->is_wanted;
        has_substitute |=
            is_serving && (other->is_wanted || other->lease.version > v->lease.version);
    }
    return has_substitute || !has_successor;
}
