#include "data/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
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
    file_kind kind = file_kind_of(path);
    REQUIRE(kind == FILE_ABSENT || kind == FILE_REGULAR, "it is not a regular file");
    if (!realpath(path, out->target) && snprintf(out->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return status_from_errno(ENAMETOOLONG);
    const char *slash = strrchr(out->target, '/');
    int folder_size = slash ? (int)(slash + 1 - out->target) : 0;
    int size = snprintf(out->sibling, PATH_MAX, "%.*s%s", folder_size, out->target, sibling);
    return size < PATH_MAX ? NULL : status_from_errno(ENAMETOOLONG);
}

tufa_status *output_check(const char *path) {
    place at;
    TRY(locate(path, ".", &at), "writing %s", path);
    TRY(checked(access(at.sibling, W_OK)), "writing %s", path);
    return NULL;
}

static tufa_status *publish(int draft, const place *at) {
    struct stat replaced;
    if (!stat(at->target, &replaced)) TRY(checked(fchmod(draft, replaced.st_mode & ACCESSPERMS)));
    TRY(checked(fsync(draft)));
    return checked(rename(at->sibling, at->target));
}

tufa_status *output_replace(const char *path, output_writer *writer, const void *context) {
    char name[64];
    snprintf(name, sizeof name, ".tufa-%d-%" PRIx64, (int)getpid(), (uint64_t)clock_now());
    place at;
    TRY(locate(path, name, &at), "writing %s", path);
    int draft = open(at.sibling, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    TRY(checked(draft), "writing %s", path);
    tufa_status *error = writer(at.sibling, context);
    if (!error) error = publish(draft, &at);
    close(draft);
    if (!error) return NULL;
    unlink(at.sibling);
    return status_wrap(error, "writing %s", path);
}
