/* Makes one folder a mirror of another, safely under a running server. docs/sync.md has the rules.
 */
#pragma once

#include "base/status.h"

typedef enum {
    SYNC_UNCHANGED,
    SYNC_ADDED,
    SYNC_UPDATED,
    SYNC_DELETED,
    SYNC_CHANGE_COUNT
} sync_change;

typedef struct {
    const char *const *items;
    size_t count;
} sync_patterns;

typedef struct {
    const char *source, *destination;
    sync_patterns preserve, preserve_exclude;
    bool dry_run;
    /* Hears of each entry, by its path from the destination, before any is changed. What a deleted
     * folder holds is not listed. May be NULL. */
    void (*on_plan)(void *context, sync_change change, const char *path, bool is_folder);
    /* Hears how many of the source's files, and what part of its bytes, are compared or copied. An
     * error stops the sync, with every version whole. May be NULL. */
    tufa_status *(*on_progress)(void *context, int64_t files, double fraction);
    void *context;
} sync_options;

/* It changes nothing if the source is missing, empty or overlaps the destination, or if another
 * sync is at work there. */
tufa_status *sync_run(const sync_options *options);
