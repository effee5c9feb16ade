/* What a server needs to know of the folders that hold models. */
#pragma once

#include "base/list.h"
#include "base/str.h"

typedef struct {
    int64_t number;
    const char *folder;
} found_version;

typedef LIST(found_version) found_versions;

/* Adds the folders in `base_path` whose names are numbers, in no order. */
tufa_status *folders_find_versions(const char *base_path, mem_arena *arena, found_versions *out);

/* A number that changes when one of a version's files does. It reads none of them. */
uint64_t folders_fingerprint(const char *folder);

/* An absolute path, with links resolved as far as it exists. */
tufa_status *folders_resolve(const char *path, mem_arena *arena, const char **out);

/* For paths that are resolved. */
bool folders_contains(const char *root, const char *path);
