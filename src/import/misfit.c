#include "import/misfit.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#define MODEL_KINDS "a model is a SavedModel folder, or a .pb, .pbtxt or .tflite file"

enum { SEARCH_DEPTH = 3, MOST_SEARCHED = 2000, MOST_SUGGESTED = 5 };

static tufa_status *keras_model(const char *path) {
    return status_invalid(
        "%s is in Keras's own format, which holds Python layers and no graph. Export it first:\n"
        "    import keras\n"
        "    keras.models.load_model(\"%s\").export(\"exported_model\")\n"
        "and then use the folder exported_model",
        path, path);
}

static tufa_status *bare_checkpoint(const char *path) {
    return status_invalid("%s is a checkpoint, which holds weights and not a model. Restore it in "
                          "Python, then write a SavedModel with tf.saved_model.save",
                          path);
}

static tufa_status *chunked_model(const char *path) {
    return status_unimplemented(
        "%s is a chunked SavedModel (.cpb), which is not supported. Save it "
        "again without the option experimental_image_format",
        path);
}

static bool matches(const char *pattern, const char *name) {
    return !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool contains(str head, const char *part) {
    return memmem(head.data, head.size, part, strlen(part));
}

static bool starts(str head, const char *magic) { return str_starts_with(head, str_of(magic)); }

tufa_status *misfit_known_file(const char *path, str head) {
    REQUIRE(head.size, "%s is empty", path);
    bool is_zip = starts(head, "PK\3\4");
    if (starts(head, "\x89HDF") || (is_zip && contains(head, "keras_version")))
        return keras_model(path);
    REQUIRE(!is_zip && !starts(head, "\x1f\x8b"), "%s is an archive, not a model: unpack it first",
            path);
    /* A .meta file would pass for a GraphDef. */
    if (matches("*.@(meta|data-+([0-9])-of-+([0-9]))", path) ||
        starts(head, "model_checkpoint_path"))
        return bare_checkpoint(path);
    return NULL;
}

tufa_status *misfit_unknown_file(const char *path, str head) {
    if (matches("*.@(keras|h5|hdf5)", path)) return keras_model(path);
    if (matches("*.@(index|ckpt)", path)) return bare_checkpoint(path);
    if (matches("*.cpb", path)) return chunked_model(path);
    const char *what = "not a model, or is cut short";
    if (matches("*.onnx", path)) what = "an ONNX model";
    if (contains(head, "<html")) what = "a web page, so its download may have failed";
    return status_invalid("%s is %s; " MODEL_KINDS, path, what);
}

static bool has_file(const char *stem, const char *suffix, mem_arena *scratch) {
    const char *path = arena_printf(scratch, "%s%s", stem, suffix);
    return path && file_kind_of(path) == FILE_REGULAR;
}

tufa_status *misfit_absent(const char *path, mem_arena *scratch) {
    if (has_file(path, ".index", scratch)) return bare_checkpoint(path);
    return status_wrap(status_from_errno(ENOENT), "%s", path);
}

/* ---- Folders ---- */

typedef struct {
    mem_arena *arena;
    int entries_left;
    LIST(const char *) models;
    const char *keras_file;
    bool has_checkpoint;
} search;

static bool is_saved_model(const char *folder, mem_arena *scratch) {
    return has_file(folder, "/saved_model.pb", scratch) ||
           has_file(folder, "/saved_model.pbtxt", scratch);
}

static tufa_status *search_folder(search *s, const char *folder, int depth);

static tufa_status *consider(search *s, const char *folder, const char *name, int depth) {
    const char *path, *slash = str_ends_with(str_of(folder), str_of("/")) ? "" : "/";
    TRY_ALLOC(path = arena_printf(s->arena, "%s%s%s", folder, slash, name));
    if (file_kind_of(path) == FILE_FOLDER) {
        if (is_saved_model(path, s->arena)) return LIST_PUSH(s->arena, &s->models, path);
        return depth < SEARCH_DEPTH ? search_folder(s, path, depth + 1) : NULL;
    }
    if (depth > 1) return NULL;
    s->has_checkpoint |= matches("*.index", name);
    if (matches("*.@(keras|h5|hdf5)", name))
        s->keras_file = strcmp(name, "model.weights.h5") ? path : folder;
    bool is_model = matches("!(fingerprint|keras_metadata|graph).@(pb|pbtxt|tflite)", name) ||
                    !strcmp(name, "graph.pb");
    return is_model ? LIST_PUSH(s->arena, &s->models, path) : NULL;
}

static tufa_status *search_folder(search *s, const char *folder, int depth) {
    DIR *listing = opendir(folder);
    if (!listing) return depth > 1 ? NULL : status_wrap(status_from_errno(errno), "%s", folder);
    tufa_status *error = NULL;
    for (struct dirent *entry; !error && s->entries_left-- > 0 && (entry = readdir(listing));)
        if (entry->d_name[0] != '.') error = consider(s, folder, entry->d_name, depth);
    closedir(listing);
    return error;
}

/* The newest version first. */
static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(const char *const *)b, *(const char *const *)a);
}

tufa_status *misfit_folder(const char *path, mem_arena *scratch) {
    if (has_file(path, "/saved_model.cpb", scratch)) return chunked_model(path);
    search s = {.arena = scratch, .entries_left = MOST_SEARCHED};
    const char *parent;
    TRY_ALLOC(parent = arena_printf(scratch, "%s/..", path));
    TRY(search_folder(&s, path, 1));
    if (!s.models.count) {
        if (is_saved_model(parent, scratch))
            return status_invalid("%s is a part of a SavedModel: use the folder above it", path);
        if (s.keras_file) return keras_model(s.keras_file);
        if (s.has_checkpoint) return bare_checkpoint(path);
        return status_new(TUFA_NOT_FOUND, "%s has no saved_model.pb; " MODEL_KINDS, path);
    }
    qsort(s.models.items, s.models.count, sizeof *s.models.items, compare_paths);
    text message = {0};
    text_printf(&message, "%s has no saved_model.pb; use", path);
    for (size_t i = 0; i < s.models.count && i < MOST_SUGGESTED; i++)
        text_printf(&message, "%s %s", i ? " or" : "", s.models.items[i]);
    return text_to_error(&message, TUFA_NOT_FOUND);
}
