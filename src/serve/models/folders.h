/* What a server needs to know of the folders that hold models. */
#pragma once

#include "base/list.h"
#include "base/str.h"

/* Versions that are tried in place of one that fails. By then the fault is likely in all. */
enum { FOLDERS_MOST_STAND_INS = 3 };

typedef struct {
    int64_t number;
    const char *folder;
} found_version;

typedef LIST(found_version) found_versions;

/* Adds the folders in `base_path` whose names are numbers, in no order. */
tufa_status *folders_find_versions(const char *base_path, mem_arena *arena, found_versions *out);

/* NULL if the folder has no such entry. */
tufa_status *folders_find_file(const char *folder, const char *name, mem_arena *arena,
                               const char **out);

/* What to load of a version: the folder itself, its model.tflite, or NULL if it holds no model. */
tufa_status *folders_find_model(const char *folder, bool prefers_tflite, mem_arena *arena,
                                const char **out);

/* Loading trusts a file that it is given by name, so a model.tflite that is a link needs this. */
tufa_status *folders_confine(const char *readable, const char *path);

/* A number that changes when one of a version's files does. It reads none of them. */
uint64_t folders_fingerprint(const char *folder);

/* The same for a folder of models. */
uint64_t folders_fingerprint_root(const char *root);
