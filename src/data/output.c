#include "data/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define OWN_FILES "/proc/self/fd"

static tufa_status *checked(int result) { return result < 0 ? status_from_errno(errno) : NULL; }

typedef struct output_place {
    char target[PATH_MAX], folder[PATH_MAX], draft[PATH_MAX];
    bool is_named; /* `draft` exists */
} place;

static tufa_status *locate(const char *path, place *out) {
    if (file_kind_of(path) == FILE_FOLDER) return status_from_errno(EISDIR);
    if (!realpath(path, out->target) && snprintf(out->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return status_from_errno(ENAMETOOLONG);
    const char *slash = strrchr(out->target, '/');
    int size = slash ? (int)(slash + 1 - out->target) : 0;
    snprintf(out->folder, PATH_MAX, "%.*s.", size, out->target);
    size = snprintf(out->draft, PATH_MAX, "%.*s.tufa-%d-%" PRIx64, size, out->target, (int)getpid(),
                    (uint64_t)clock_now());
    return size < PATH_MAX ? NULL : status_from_errno(ENAMETOOLONG);
}

tufa_status *output_check(const char *path) {
    if (file_kind_of(path) == FILE_SPECIAL) return NULL;
    place at;
    TRY(locate(path, &at), "writing %s", path);
    TRY(checked(access(at.folder, W_OK)), "writing %s", path);
    return NULL;
}

bool output_is_same(const char *a, const char *b) {
    place first, second;
    tufa_status *error = locate(a, &first) ?: locate(b, &second);
    tufa_status_free(error);
    struct stat one, other;
    return !error && !strcmp(basename(first.target), basename(second.target)) &&
           !stat(first.folder, &one) && !stat(second.folder, &other) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static FILE *open_nameless(const place *at) {
    int descriptor = open(at->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (!stream && descriptor >= 0) close(descriptor);
    return stream;
}

static tufa_status *open_stream(output_file *f) {
    if (file_kind_of(f->path) == FILE_SPECIAL) f->stream = fopen(f->path, "we");
    else {
        TRY_ALLOC(f->place = mem_zalloc(sizeof *f->place));
        TRY(locate(f->path, f->place));
        if (!access(OWN_FILES, X_OK)) f->stream = open_nameless(f->place);
        if (!f->stream) f->place->is_named = (f->stream = fopen(f->place->draft, "wxe"));
    }
    return f->stream ? NULL : status_from_errno(errno);
}

tufa_status *output_open(const char *path, output_file *out) {
    *out = (output_file){.stream = path ? NULL : stdout, .path = path ?: "to standard output"};
    if (path) TRY(open_stream(out), "writing %s", path);
    return NULL;
}

tufa_status *output_status(const output_file *f) {
    if (!fflush(f->stream) && !ferror(f->stream)) return NULL;
    return status_wrap(status_from_errno(errno), "writing %s", f->path);
}

static tufa_status *publish(int draft, place *at) {
    struct stat replaced;
    if (!stat(at->target, &replaced)) TRY(checked(fchmod(draft, replaced.st_mode & ACCESSPERMS)));
    TRY(checked(fsync(draft)));
    char link[sizeof OWN_FILES + 16];
    snprintf(link, sizeof link, OWN_FILES "/%d", draft);
    if (!at->is_named) TRY(checked(linkat(AT_FDCWD, link, AT_FDCWD, at->draft, AT_SYMLINK_FOLLOW)));
    at->is_named = rename(at->draft, at->target) < 0;
    return at->is_named ? status_from_errno(errno) : NULL;
}

tufa_status *output_commit(output_file *f) {
    TRY(output_status(f));
    if (f->place) TRY(publish(fileno(f->stream), f->place), "writing %s", f->path);
    return NULL;
}

void output_close(output_file *f) {
    if (f->stream && f->stream != stdout) fclose(f->stream);
    if (f->place && f->place->is_named) unlink(f->place->draft);
    mem_free(f->place);
    *f = (output_file){0};
}

tufa_status *output_scratch(const output_file *f, FILE **out) {
    *out = f->place ? open_nameless(f->place) : NULL;
    if (*out || (*out = tmpfile())) return NULL;
    return status_wrap(status_from_errno(errno), "writing %s", f->path);
}

tufa_status *output_replace(const char *path, output_writer *writer, const void *context) {
    output_file f;
    tufa_status *error = output_open(path, &f);
    if (!error && (error = writer(f.stream, context)))
        error = status_wrap(error, "writing %s", path);
    if (!error) error = output_commit(&f);
    output_close(&f);
    return error;
}
