/* A sync in three steps: read the source into a tree, mark it against the destination, apply it.
 * The destination is only ever reached one name at a time, from an open folder, refusing links. */
#pragma once

#include <errno.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/str.h"
#include "sync/sync.h"

/* Work in progress has such a name, which no source can have, since it is among the ignored. */
#define SYNC_WORK_PREFIX ".tufa-sync-"
#define SYNC_WORK_SUFFIX "~"

enum { SYNC_PIECE_BYTES = 1 << 20 };

typedef enum {
    SYNC_CREATE, /* the source has it, and the destination nothing of that name */
    SYNC_REPLACE, /* the destination has other bytes, or another kind of thing */
    SYNC_SET_MODE,
    SYNC_KEEP, /* for a folder, its children may still change */
    SYNC_DELETE,
} sync_action;

typedef struct sync_node {
    const char *name, *path; /* the path is from the top, and empty there */
    struct stat about; /* the source's entry; the destination's if only that has one */
    sync_action action;
    bool is_in_source;
    bool has_changes_within; /* other than of modes */
    LIST(struct sync_node *) children; /* the source's come first, in order of name */
} sync_node;

typedef struct {
    const sync_options *options;
    mem_arena arena;
    const char *real_destination; /* absolute and without links, though it may not exist */
    char *buffer; /* two pieces */
    int64_t files, bytes, files_done, bytes_done;
} sync_job;

tufa_status *sync_read_source(sync_job *job, sync_node **top);

/* With `is_partial`, whatever else the folder holds is no concern of this sync. */
tufa_status *sync_compare(sync_job *job, int folder, sync_node *node, bool is_partial);

tufa_status *sync_apply(sync_job *job, int folder, const sync_node *node);

static inline bool sync_is_folder(const sync_node *node) { return S_ISDIR(node->about.st_mode); }

static inline bool sync_is_version(const char *name) {
    int64_t number;
    return str_to_int(str_of(name), &number);
}

/* A folder stays open to its owner, or the next sync could not change it. */
static inline mode_t sync_mode_of(const sync_node *node) {
    return (node->about.st_mode & ACCESSPERMS) | (sync_is_folder(node) ? S_IRWXU : 0);
}

/* The arguments of "%s%s%s", for a node's path under the folder `top`. */
#define SYNC_PATH_ARGS(top, node) (top), *(node)->path ? "/" : "", (node)->path

/* For a system call that fails with -1. */
static inline tufa_status *sync_check(int64_t result) {
    return result < 0 ? status_from_errno(errno) : NULL;
}
