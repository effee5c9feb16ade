/* Which model a path means, and how much memory a container needs for it. */
#pragma once

#include "command/flags.h"
#include "serve/models/folders.h"

enum { MODEL_NO_VERSION = -1, MODEL_USUAL_THREADS = 1, MODEL_USUAL_BATCH = 32 };

/* The program, its threads' stacks, and a few requests on their way in and out. */
enum { MODEL_PROCESS_BYTES = 32 << 20 };

typedef struct {
    const char *path; /* with links resolved */
    int64_t version; /* or MODEL_NO_VERSION */
    const char *version_name; /* its folder's, such as "00000123" */
    found_versions versions; /* all that lie beside it */
    bool was_chosen; /* among those; or else the path named it */
} kube_model;

/* The path is a model, or a folder of numbered versions, of which the latest is taken. */
tufa_status *model_find(const char *path, mem_arena *arena, kube_model *out);

/* Another version from beside it. If there is none, *out has that number and no path. */
tufa_status *model_find_version(const kube_model *known, int64_t version, mem_arena *arena,
                                kube_model *out);

typedef struct {
    int64_t threads, batch;
} model_use;

/* From --threads and --batch-size. */
tufa_status *model_use_from_flags(const cli_args *args, model_use *out);

/* Fails as the server would, if that would refuse the model. */
tufa_status *model_measure(const char *path, model_use use, int64_t *bytes);
