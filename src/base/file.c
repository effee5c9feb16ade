#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caps.h"

enum { LONGEST_READ = 64 << 20 }; /* between looks at the clock */

static void file_destroy(object *self) {
    close(((file *)self)->descriptor);
    mem_free(self);
}

static const object_class file_class = {"file", file_destroy};

static tufa_status *system_error(const char *path) {
    RETURN_MADE(status_wrap(status_from_errno(errno), "%s", path));
}

file_kind file_kind_of(const char *path) {
    struct stat facts;
    if (stat(path, &facts)) return FILE_ABSENT;
    if (S_ISDIR(facts.st_mode)) return FILE_FOLDER;
    return S_ISREG(facts.st_mode) ? FILE_REGULAR : FILE_SPECIAL;
}

tufa_status *file_absolute_path(const char *path, mem_arena *arena, const char **out) {
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) return system_error(path);
    TRY_ALLOC(*out = arena_strdup(arena, resolved));
    return NULL;
}

tufa_status *file_resolve(const char *path, mem_arena *arena, const char **out) {
    struct stat about;
    if (!lstat(path, &about) || errno != ENOENT || !strcmp(path, "."))
        return file_absolute_path(path, arena, out);
    size_t end = strlen(path);
    while (end && path[end - 1] == '/') end--;
    size_t start = end;
    while (start && path[start - 1] != '/') start--;
    str name = str_slice(str_of(path), start, end);
    REQUIRE(!str_is(name, ".."), "%s passes through a folder that does not exist", path);
    const char *parent = start ? arena_copy(arena, path, start) : ".";
    TRY_ALLOC(parent);
    TRY(file_resolve(parent, arena, out));
    if (str_is(name, ".")) return NULL;
    TRY_ALLOC(*out = arena_printf(arena, "%s/%.*s", (*out)[1] ? *out : "", STR_ARGS(name)));
    return NULL;
}

bool file_is_within(const char *path, const char *folder) {
    const size_t size = strcmp(folder, "/") ? strlen(folder) : 0;
    return !strncmp(path, folder, size) && (!path[size] || path[size] == '/');
}

tufa_status *file_make_parents(const char *path) {
    char parent[PATH_MAX];
    for (size_t i = 0; i < sizeof parent && path[i]; parent[i] = path[i], i++) {
        parent[i] = '\0';
        if (i && path[i] == '/' && mkdir(parent, ACCESSPERMS) && !file_kind_of(parent))
            return system_error(parent);
    }
    return NULL;
}

static tufa_status *adopt(int descriptor, const char *path, file **out) {
    struct stat facts;
    if (fstat(descriptor, &facts)) return system_error(path);
    REQUIRE(!S_ISDIR(facts.st_mode), "%s: a folder, where a file is needed", path);
    REQUIRE(S_ISREG(facts.st_mode), "%s: not a regular file", path);
    size_t path_size = strlen(path) + 1;
    file *f;
    TRY_ALLOC(f = mem_alloc(sizeof *f + path_size));
    object_init(&f->base, &file_class);
    f->descriptor = descriptor;
    f->size = (uint64_t)facts.st_size;
    memcpy(f->path, path, path_size);
    *out = f;
    return NULL;
}

static tufa_status *fill_descriptor(int descriptor, const char *name, file_filler *fill,
                                    const void *context) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "wb");
    tufa_status *error = stream ? fill(stream, context) : system_error(name);
    if (!error && (fflush(stream) || ferror(stream))) error = system_error(name);
    if (stream) fclose(stream);
    else if (copy >= 0) close(copy);
    return error;
}

tufa_status *file_in_memory(const char *name, file_filler *fill, const void *context, file **out) {
    *out = NULL;
    int descriptor = memfd_create("tufa", MFD_CLOEXEC);
    if (descriptor < 0) return system_error(name);
    tufa_status *error = fill_descriptor(descriptor, name, fill, context);
    if (!error) error = adopt(descriptor, name, out);
    if (error) close(descriptor);
    return error;
}

/* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
enum { FOR_READING = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

static tufa_status *adopt_or_close(int descriptor, const char *path, file **out) {
    if (descriptor < 0) return system_error(path);
    tufa_status *error = adopt(descriptor, path, out);
    if (error) close(descriptor);
    return error;
}

tufa_status *file_open(const char *path, file **out) {
    *out = NULL;
    return adopt_or_close(open(path, FOR_READING), path, out);
}

/* Follows no link below `root`, lest one has been put there since the path was resolved. It spoils
 * `below`. */
static int open_beneath(const char *root, char *below) {
    int at = open(root, O_PATH | O_CLOEXEC);
    for (char *rest, *name = strtok_r(below, "/", &rest), *next; name && at >= 0; name = next) {
        next = strtok_r(NULL, "/", &rest);
        const int inner = openat(at, name, O_NOFOLLOW | (next ? O_PATH | O_CLOEXEC : FOR_READING));
        const int cause = errno;
        close(at);
        at = inner, errno = cause;
    }
    return at;
}

/* Resolves the longest start of the path that exists. Gives why the whole did not, or 0. */
static int resolve_existing(const char *path, char out[PATH_MAX]) {
    if (realpath(path, out)) return 0;
    const int cause = errno;
    char start[PATH_MAX];
    snprintf(start, sizeof start, "%s", path);
    for (char *slash; (slash = strrchr(start, '/'));) {
        *slash = '\0';
        if (realpath(start, out)) return cause;
    }
    if (!realpath(*path == '/' ? "/" : ".", out)) *out = '\0';
    return cause;
}

/* A path that leads outside is refused alike whether or not anything is there. */
tufa_status *file_open_within(const char *folder, const char *path, file **out) {
    *out = NULL;
    char root[PATH_MAX], resolved[PATH_MAX];
    if (folder && !realpath(folder, root)) return system_error(folder);
    const int cause = folder ? resolve_existing(path, resolved) : 0;
    if (!folder || !file_is_within(resolved, root))
        return status_new(TUFA_PERMISSION_DENIED,
                          "%s: a model may read only inside its own folder, links included, unless "
                          "--allow-read names a wider one",
                          path);
    if (cause) return status_wrap(status_from_errno(cause), "%s", path);
    return adopt_or_close(open_beneath(root, resolved + strlen(root)), path, out);
}

tufa_status *file_check_range(const file *f, uint64_t offset, uint64_t size) {
    if (offset <= f->size && size <= f->size - offset) return NULL;
    return status_corrupt("%s is cut short: it has %" PRIu64 " bytes, but %" PRIu64
                          " are needed at offset %" PRIu64,
                          f->path, f->size, size, offset);
}

tufa_status *file_read_at(const file *f, uint64_t offset, void *into, size_t size) {
    TRY(file_check_range(f, offset, size));
    for (size_t done = 0; done < size;) {
        TRY(caps_check_time());
        const size_t piece = (size_t)int_min((int64_t)(size - done), LONGEST_READ);
        ssize_t got = pread(f->descriptor, (char *)into + done, piece, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return system_error(f->path);
        if (got == 0) return status_corrupt("%s was cut short after it was opened", f->path);
        if (got > 0) done += (size_t)got;
    }
    return NULL;
}

tufa_status *file_read_all(const file *f, mem_arena *arena, str *out) {
    char *data;
    TRY_NEW(data, arena, f->size + 1);
    *out = (str){data, f->size};
    return file_read_at(f, 0, data, f->size);
}

tufa_status *file_read_path(const char *path, mem_arena *arena, str *out) {
    file *f;
    TRY(file_open(path, &f));
    tufa_status *error = file_read_all(f, arena, out);
    object_release(f);
    return error;
}

tufa_status *file_refuse_lfs_pointer(const file *f) {
    static const char start[] = "version https://git-lfs.github.com/";
    char head[sizeof start - 1];
    if (f->size < sizeof head) return NULL;
    TRY(file_read_at(f, 0, head, sizeof head));
    REQUIRE(memcmp(head, start, sizeof head),
            "%s is a Git LFS pointer, not the file itself: fetch that with `git lfs pull`",
            f->path);
    return NULL;
}
