#include "kube/model.h"

#include "api/tooling.h"
#include "base/file.h"
#include "kube/flags.h"
#include "kube/spelling.h"

static tufa_status *take_version(const found_version *v, mem_arena *arena, kube_model *out) {
    out->version = v->number;
    out->version_name = basename(v->folder);
    return file_absolute_path(v->folder, arena, &out->path);
}

static tufa_status *note_own_version(mem_arena *arena, kube_model *out) {
    const char *name = basename(out->path), *parent;
    int64_t number;
    if (!str_to_int(str_of(name), &number) || number < 0) return NULL;
    out->version = number, out->version_name = name;
    TRY_ALLOC(parent = arena_copy(arena, out->path, (size_t)(name - out->path)));
    return folders_find_versions(parent, arena, &out->versions);
}

tufa_status *model_find(const char *path, mem_arena *arena, kube_model *out) {
    *out = (kube_model){.version = MODEL_NO_VERSION};
    TRY(file_absolute_path(path, arena, &out->path));
    if (file_kind_of(out->path) != FILE_FOLDER) return NULL;
    const char *own;
    TRY(folders_find_model(out->path, false, arena, &own));
    if (own) return note_own_version(arena, out);
    TRY(folders_find_versions(out->path, arena, &out->versions));
    out->was_chosen = out->versions.count;
    LIST_EACH(v, &out->versions)
        if (v->number > out->version) TRY(take_version(v, arena, out));
    return NULL;
}

tufa_status *model_find_version(const kube_model *known, int64_t version, mem_arena *arena,
                                kube_model *out) {
    *out = (kube_model){.version = version, .versions = known->versions};
    LIST_EACH(v, &known->versions)
        if (v->number == version) return take_version(v, arena, out);
    TRY_ALLOC(out->version_name = arena_printf(arena, "%" PRId64, version));
    return NULL;
}

static tufa_status *estimate_with(tufa_options *options, const char *path, model_use use,
                                  mem_arena *arena, int64_t *bytes) {
    const char *threads, *inner = NULL;
    TRY_ALLOC(threads = arena_printf(arena, "%" PRId64, use.threads));
    TRY(tufa_options_set(options, "threads", threads));
    if (file_kind_of(path) == FILE_FOLDER) {
        TRY(folders_find_model(path, false, arena, &inner));
        if (inner) TRY(folders_confine(path, inner));
    }
    tooling_estimate estimate;
    TRY(tooling_estimate_memory(inner ?: path, options, use.batch, arena, &estimate));
    TRY(tooling_estimate_check(&estimate));
    *bytes = MODEL_PROCESS_BYTES + tooling_estimate_total(&estimate, use.threads);
    return NULL;
}

tufa_status *model_measure(const char *path, model_use use, int64_t *bytes) {
    mem_arena arena = {0};
    tufa_options *options;
    tufa_status *error =
        tufa_options_new(&options) ?: estimate_with(options, path, use, &arena, bytes);
    tufa_options_free(options);
    arena_free(&arena);
    return error;
}

tufa_status *model_use_from_flags(const cli_args *args, model_use *out) {
    TRY(flag_count(args, FLAG_THREADS, &out->threads));
    TRY(flag_count(args, FLAG_BATCH_SIZE, &out->batch));
    *out = (model_use){out->threads ?: MODEL_USUAL_THREADS, out->batch ?: MODEL_USUAL_BATCH};
    return NULL;
}

static tufa_status *memory_check(cli_args *args) {
    return model_use_from_flags(args, &(model_use){0});
}

static tufa_status *memory_execute(cli_args *args, text *out) {
    kube_model model;
    model_use use;
    int64_t bytes;
    TRY(model_use_from_flags(args, &use));
    TRY(model_find(args->model, &args->arena, &model));
    TRY(model_measure(model.path, use, &bytes));
    text_printf(out, "%" PRId64 "Mi\n", spelling_mebibytes(bytes));
    return NULL;
}

const cli_command kube_memory = {
    .name = "memory",
    .summary = "Print the memory request for a container that serves a model.",
    .examples = "  tufa kube memory models/ranker --threads 4 --batch-size 500\n",
    .flags = FLAG(THREADS) | FLAG(BATCH_SIZE) | FLAG(HELP),
    .check = memory_check,
    .execute = memory_execute,
};
