/* Decides each node's action, and adds nodes for what only the destination has. It only reads. */
#include <fcntl.h>
#include <unistd.h>

#include "sync/files.h"
#include "sync/pattern.h"

/* What holds for everything under a folder. */
typedef struct {
    bool is_in_version, is_ignored;
} setting;

#define TRY_AT(call, job, node) \
    TRY(call, "reading %s%s%s", SYNC_PATH_ARGS((job)->options->destination, node))

static tufa_status *compare_children(sync_job *job, int folder, sync_node *node, setting s,
                                     bool is_partial);

static tufa_status *descend(sync_job *job, int parent, sync_node *node, setting s) {
    int folder = sync_open_folder(parent, node->name);
    TRY_AT(sync_check(folder), job, node);
    s.is_in_version |= sync_is_version(node->name);
    tufa_status *failure = compare_children(job, folder, node, s, false);
    close(folder);
    return failure;
}

static bool is_leftover(const char *name) {
    return str_starts_with(str_of(name), str_of(SYNC_WORK_PREFIX)) &&
           str_ends_with(str_of(name), str_of(SYNC_WORK_SUFFIX));
}

static tufa_status *judge_stale(sync_job *job, int parent, sync_node *node, setting s) {
    s.is_ignored |= sync_is_ignored(node->name);
    bool stays = s.is_ignored ? !is_leftover(node->name)
                              : sync_is_preserved(job->options, node->path, sync_is_folder(node));
    node->action = stays ? SYNC_KEEP : SYNC_DELETE;
    /* An ignored folder needs listing only if it may have to be carried into a new version. */
    bool is_listed = stays && sync_is_folder(node) && (!s.is_ignored || s.is_in_version);
    return is_listed ? descend(job, parent, node, s) : NULL;
}

static bool keeps_a_file(const sync_node *node) {
    if (node->action == SYNC_DELETE || sync_is_ignored(node->name)) return false;
    LIST_EACH(child, &node->children)
        if (keeps_a_file(*child)) return true;
    return !sync_is_folder(node);
}

/* A folder's place may be taken by a file, but not at the cost of what is preserved in it. */
static tufa_status *check_displaced(sync_job *job, int parent, const sync_node *node,
                                    const struct stat *found) {
    sync_node old = {.name = node->name, .path = node->path, .about = *found};
    TRY(judge_stale(job, parent, &old, (setting){0}));
    if (!keeps_a_file(&old)) return NULL;
    return status_new(TUFA_FAILED_PRECONDITION,
                      "%s%s%s holds preserved files, but is a file in the source",
                      SYNC_PATH_ARGS(job->options->destination, node));
}

static tufa_status *judge_shared(sync_job *job, int parent, sync_node *node,
                                 const struct stat *found, setting s) {
    bool is_same = (found->st_mode & S_IFMT) == (node->about.st_mode & S_IFMT);
    if (is_same && sync_is_folder(node)) TRY(descend(job, parent, node, s));
    else if (S_ISDIR(found->st_mode)) TRY(check_displaced(job, parent, node, found));
    else if (found->st_size != node->about.st_size) is_same = false;
    else if (is_same) TRY_AT(sync_compare_file(job, parent, node, &is_same), job, node);
    bool has_mode = (found->st_mode & ACCESSPERMS) == sync_mode_of(node);
    node->action = !is_same ? SYNC_REPLACE : has_mode ? SYNC_KEEP : SYNC_SET_MODE;
    return NULL;
}

static tufa_status *compare_children(sync_job *job, int folder, sync_node *node, setting s,
                                     bool is_partial) {
    sync_names names;
    TRY_AT(sync_list(folder, &job->arena, &names), job, node);
    size_t next = 0, source_count = node->children.count;
    LIST_EACH(name, &names) {
        while (next < source_count && strcmp(node->children.items[next]->name, *name) < 0) next++;
        sync_node *child = next < source_count ? node->children.items[next] : NULL;
        if (child && strcmp(child->name, *name)) child = NULL;
        if (!child && is_partial && !is_leftover(*name)) continue;
        struct stat found;
        int result = fstatat(folder, *name, &found, AT_SYMLINK_NOFOLLOW);
        if (result < 0 && errno == ENOENT) continue;
        TRY_AT(sync_check(result), job, node);
        if (child) {
            TRY(judge_shared(job, folder, child, &found, s));
            continue;
        }
        TRY_AT(sync_new_node(job, node, *name, &child), job, node);
        child->about = found;
        TRY(LIST_PUSH(&job->arena, &node->children, child));
        TRY(judge_stale(job, folder, child, s));
    }
    LIST_EACH(child, &node->children) {
        bool stays = (*child)->action == SYNC_KEEP || (*child)->action == SYNC_SET_MODE;
        node->has_changes_within |= !stays || (*child)->has_changes_within;
    }
    return NULL;
}

tufa_status *sync_compare(sync_job *job, int folder, sync_node *node, bool is_partial) {
    return compare_children(job, folder, node, (setting){0}, is_partial);
}
