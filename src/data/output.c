#include "data/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static tufa_status *checked(int result) { return result < 0 ? status_from_errno(errno) : NULL; }

/* The name that the file will have, and that of `sibling` in its folder. */
typedef struct {
    char target[PATH_MAX], sibling[PATH_MAX];
} place;

static tufa_status *locate(const char *path, const char *sibling, place *out) {
    if (file_kind_of(path) == FILE_FOLDER) return status_from_errno(EISDIR);
    if (!realpath(path, out->target) && snprintf(out->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return status_from_errno(ENAMETOOLONG);
    const char *slash = strrchr(out->target, '/');
    int folder_size = slash ? (int)(slash + 1 - out->target) : 0;
    int size = snprintf(out->sibling, PATH_MAX, "%.*s%s", folder_size, out->target, sibling);
    return size < PATH_MAX ? NULL : status_from_errno(ENAMETOOLONG);
}

tufa_status *output_check(const char *path) {
    if (file_kind_of(path) == FILE_SPECIAL) return NULL;
    place at;
    TRY(locate(path, ".", &at), "writing %s", path);
    TRY(checked(access(at.sibling, W_OK)), "writing %s", path);
    return NULL;
}

static tufa_status *fill(FILE *stream, output_writer *writer, const void *context) {
    TRY(writer(stream, context));
    return fflush(stream) || ferror(stream) ? status_from_errno(errno) : NULL;
}

static tufa_status *publish(int draft, const place *at) {
    struct stat replaced;
    if (!stat(at->target, &replaced)) TRY(checked(fchmod(draft, replaced.st_mode & ACCESSPERMS)));
    TRY(checked(fsync(draft)));
    return checked(rename(at->sibling, at->target));
}

static tufa_status *write_directly(const char *path, output_writer *writer, const void *context) {
    FILE *stream = fopen(path, "we");
    if (!stream) return status_from_errno(errno);
    tufa_status *error = fill(stream, writer, context);
    fclose(stream);
    return error;
}

static tufa_status *write_by_draft(const char *path, output_writer *writer, const void *context) {
    char name[64];
    snprintf(name, sizeof name, ".tufa-%d-%" PRIx64, (int)getpid(), (uint64_t)clock_now());
    place at;
    TRY(locate(path, name, &at));
    FILE *draft = fopen(at.sibling, "wxe");
    if (!draft) return status_from_errno(errno);
    tufa_status *error = fill(draft, writer, context);
    if (!error) error = publish(fileno(draft), &at);
    fclose(draft);
    if (error) unlink(at.sibling);
    return error;
}

tufa_status *output_replace(const char *path, output_writer *writer, const void *context) {
    bool is_special = file_kind_of(path) == FILE_SPECIAL;
    TRY((is_special ? write_directly : write_by_draft)(path, writer, context), "writing %s", path);
    return NULL;
}
