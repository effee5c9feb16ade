#include "serve/models/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static tufa_status *read_versions(DIR *listing, const char *base_path, mem_arena *arena,
                                  found_versions *out) {
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        found_version found;
        if (!str_to_int(str_of(entry->d_name), &found.number) || found.number < 0) continue;
        TRY_ALLOC(found.folder = arena_printf(arena, "%s/%s", base_path, entry->d_name));
        if (entry->d_type == DT_DIR || file_kind_of(found.folder) == FILE_FOLDER)
            TRY(LIST_PUSH(arena, out, found));
    }
    return errno ? status_from_errno(errno) : NULL;
}

tufa_status *folders_find_versions(const char *base_path, mem_arena *arena, found_versions *out) {
    DIR *listing = opendir(base_path);
    tufa_status *error =
        listing ? read_versions(listing, base_path, arena, out) : status_from_errno(errno);
    if (listing) closedir(listing);
    TRY(error, "%s", base_path);
    return NULL;
}

tufa_status *folders_find_file(const char *folder, const char *name, mem_arena *arena,
                               const char **out) {
    TRY_ALLOC(*out = arena_printf(arena, "%s/%s", folder, name));
    if (file_kind_of(*out) == FILE_ABSENT) *out = NULL;
    return NULL;
}

tufa_status *folders_find_model(const char *folder, bool prefers_tflite, mem_arena *arena,
                                const char **out) {
    const char *binary, *textual;
    TRY(folders_find_file(folder, "saved_model.pb", arena, &binary));
    TRY(folders_find_file(folder, "saved_model.pbtxt", arena, &textual));
    TRY(folders_find_file(folder, "model.tflite", arena, out));
    if ((binary || textual) && !(*out && prefers_tflite)) *out = folder;
    return NULL;
}

tufa_status *folders_confine(const char *readable, const char *path) {
    file *opened = NULL;
    if (file_kind_of(path) != FILE_FOLDER) TRY(file_open_within(readable, path, &opened));
    object_release(opened);
    return NULL;
}

/* A sum, so that the order of a listing does not matter. */
static uint64_t fingerprint(int parent, const char *name, int depth) {
    struct stat info;
    if (fstatat(parent, name, &info, 0)) return 0;
    const uint64_t facts[] = {info.st_ino, info.st_mode, (uint64_t)info.st_size,
                              (uint64_t)info.st_mtim.tv_sec, (uint64_t)info.st_mtim.tv_nsec};
    uint64_t sum = str_hash(str_of(name), str_hash((str){(const char *)facts, sizeof facts}, 0));
    if (!S_ISDIR(info.st_mode) || !depth) return sum;
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.') sum += fingerprint(folder, entry->d_name, depth - 1);
    if (listing) closedir(listing);
    else if (folder >= 0) close(folder);
    return sum;
}

uint64_t folders_fingerprint(const char *folder) {
    static const char *const parts[] = {
        "saved_model.pb", "saved_model.pbtxt", "model.tflite",         "variables",
        "assets",         "assets.extra",      "batching_params.pbtxt"};
    enum { DEPTH = 2 };
    const int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0) return fingerprint(AT_FDCWD, folder, 0);
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) sum += fingerprint(parent, parts[i], DEPTH);
    close(parent);
    return sum;
}

uint64_t folders_fingerprint_root(const char *root) {
    enum { DEPTH = 8 };
    return fingerprint(AT_FDCWD, root, DEPTH);
}
