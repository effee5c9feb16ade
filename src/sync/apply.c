/* Changes the destination. Each change is built under a working name and shown by one rename. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "sync/files.h"

/* In this order, a config file never names a version that is not there, and a model's new version
 * is there before its old one goes. */
typedef enum { MODES, FOLDERS, FILES, DELETIONS, ROUND_COUNT } sync_round;

#define TRY_AT(call, job, node)                                                    \
    TRY(call, "%s %s%s%s", (node)->action == SYNC_DELETE ? "deleting" : "writing", \
        SYNC_PATH_ARGS((job)->options->destination, node))

typedef struct {
    char name[64];
} work_name;

static work_name new_work_name(void) {
    work_name work;
    snprintf(work.name, sizeof work.name, SYNC_WORK_PREFIX "%x-%" PRIx64 SYNC_WORK_SUFFIX, getpid(),
             clock_now());
    return work;
}

/* Some file systems cannot do this for a folder. */
static tufa_status *flush(int folder) {
    return fsync(folder) && errno != EINVAL ? status_from_errno(errno) : NULL;
}

static bool is_new(const sync_node *node) {
    return node->action == SYNC_CREATE || node->action == SYNC_REPLACE;
}

/* ---- Building ---- */

static tufa_status *build(sync_job *job, const sync_node *node, int old_parent, int parent,
                          const char *name);

static tufa_status *fill(sync_job *job, const sync_node *node, int old, int folder) {
    LIST_EACH(child, &node->children)
        if ((*child)->action != SYNC_DELETE) TRY(build(job, *child, old, folder, (*child)->name));
    struct stat made;
    TRY_AT(sync_check(fstat(folder, &made)), job, node);
    fchmod(folder, sync_mode_of(node) | (made.st_mode & S_ISGID));
    TRY_AT(flush(folder), job, node);
    return NULL;
}

/* Makes the node as it should be, taking what is unchanged or preserved from its old place. */
static tufa_status *build(sync_job *job, const sync_node *node, int old_parent, int parent,
                          const char *name) {
    if (!sync_is_folder(node)) {
        TRY_AT(is_new(node) ? sync_copy_file(job, node, parent, name)
                            : sync_carry_over(job, node, old_parent, parent),
               job, node);
        return NULL;
    }
    TRY_AT(sync_check(mkdirat(parent, name, S_IRWXU)), job, node);
    int old = is_new(node) ? -1 : sync_open_folder(old_parent, node->name);
    if (!is_new(node)) TRY_AT(sync_check(old), job, node);
    int folder = sync_open_folder(parent, name);
    tufa_status *failure = folder < 0 ? status_from_errno(errno) : fill(job, node, old, folder);
    if (folder >= 0) close(folder);
    if (old >= 0) close(old);
    return failure;
}

/* ---- Showing ---- */

static tufa_status *rename_failure(void) {
    if (errno != EXDEV) return status_from_errno(errno);
    return status_new(TUFA_FAILED_PRECONDITION,
                      "a folder in a container's image cannot be changed in one step; sync to a "
                      "volume, or remove it first");
}

/* Leaves what was there under the working name. Where two names cannot be exchanged, as on NFS, the
 * entry is missing for a moment. */
static tufa_status *swap_in(int parent, work_name *work, const char *name) {
    if (!renameat2(parent, work->name, parent, name, RENAME_EXCHANGE)) return NULL;
    if (errno != EINVAL && errno != ENOSYS) return rename_failure();
    if (!renameat(parent, work->name, parent, name)) return NULL;
    work_name aside = new_work_name();
    TRY(sync_check(renameat(parent, name, parent, aside.name)));
    tufa_status *failure = sync_check(renameat(parent, work->name, parent, name));
    if (failure) renameat(parent, aside.name, parent, name);
    else *work = aside;
    return failure;
}

static tufa_status *show(sync_job *job, int parent, const sync_node *node, work_name *work) {
    if (node->action == SYNC_DELETE) {
        if (renameat(parent, node->name, parent, work->name) && errno != ENOENT)
            TRY_AT(rename_failure(), job, node);
    } else {
        TRY(build(job, node, parent, parent, work->name));
        TRY_AT(node->action == SYNC_CREATE
                   ? sync_check(renameat(parent, work->name, parent, node->name))
                   : swap_in(parent, work, node->name),
               job, node);
    }
    TRY_AT(flush(parent), job, node);
    return NULL;
}

static tufa_status *change_whole(sync_job *job, int parent, const sync_node *node) {
    work_name work = new_work_name();
    tufa_status *failure = show(job, parent, node, &work);
    tufa_status *untidy = sync_remove(parent, work.name);
    if (failure) tufa_status_free(untidy);
    else TRY_AT(untidy, job, node);
    return failure;
}

static tufa_status *set_mode(int parent, const sync_node *node) {
    int file = sync_open_file(parent, node->name);
    TRY(sync_check(file));
    struct stat old;
    if (!fstat(file, &old))
        fchmod(file, sync_mode_of(node) | (sync_is_folder(node) ? old.st_mode & S_ISGID : 0));
    close(file);
    return NULL;
}

/* ---- Walking ---- */

/* The round in which a node is changed as one thing; ROUND_COUNT if it is not. */
static sync_round round_of(const sync_node *node) {
    if (node->action == SYNC_DELETE) return DELETIONS;
    if (is_new(node)) return sync_is_folder(node) ? FOLDERS : FILES;
    if (!node->has_changes_within || !sync_is_version(node->name)) return ROUND_COUNT;
    return node->is_in_source ? FOLDERS : DELETIONS;
}

static bool has_mode_to_set(const sync_node *node) {
    LIST_EACH(child, &node->children)
        if ((*child)->action == SYNC_SET_MODE || has_mode_to_set(*child)) return true;
    return false;
}

static tufa_status *walk(sync_job *job, int folder, const sync_node *node, sync_round now) {
    LIST_EACH(item, &node->children) {
        const sync_node *child = *item;
        if (now == MODES && child->action == SYNC_SET_MODE)
            TRY_AT(set_mode(folder, child), job, child);
        if (now == round_of(child)) TRY(change_whole(job, folder, child));
        bool has_work = now == MODES ? has_mode_to_set(child)
                                     : child->has_changes_within && round_of(child) == ROUND_COUNT;
        if (!has_work) continue;
        int inner = sync_open_folder(folder, child->name);
        TRY_AT(sync_check(inner), job, child);
        tufa_status *failure = walk(job, inner, child, now);
        close(inner);
        TRY(failure);
    }
    return NULL;
}

tufa_status *sync_apply(sync_job *job, int folder, const sync_node *node) {
    for (sync_round now = MODES; now < ROUND_COUNT; now++) TRY(walk(job, folder, node, now));
    return NULL;
}
