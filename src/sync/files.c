#include "sync/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/sort.h"

enum { TO_READ = O_RDONLY | O_CLOEXEC | O_NONBLOCK };

int sync_open_folder(int parent, const char *name) {
    return openat(parent, name, TO_READ | O_NOFOLLOW | O_DIRECTORY);
}

int sync_open_file(int parent, const char *name) {
    return openat(parent, name, TO_READ | O_NOFOLLOW);
}

/* ---- Listing ---- */

static tufa_status *read_names(DIR *stream, mem_arena *arena, sync_names *out) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) return errno ? status_from_errno(errno) : NULL;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        const char *name = arena_strdup(arena, entry->d_name);
        TRY_ALLOC(name);
        TRY(LIST_PUSH(arena, out, name));
    }
}

tufa_status *sync_list(int folder, mem_arena *arena, sync_names *out) {
    *out = (sync_names){0};
    int own = sync_open_folder(folder, ".");
    TRY(sync_check(own));
    DIR *stream = fdopendir(own);
    tufa_status *failure = stream ? read_names(stream, arena, out) : status_from_errno(errno);
    if (stream) closedir(stream);
    else close(own);
    SORT_STRINGS(out->items, out->count);
    return failure;
}

static tufa_status *check_depth(int depth) {
    REQUIRE(depth < LIMIT_FOLDER_DEPTH, "folders are nested more than %d deep", LIMIT_FOLDER_DEPTH);
    return NULL;
}

tufa_status *sync_new_node(sync_job *job, const sync_node *parent, const char *name,
                           sync_node **out) {
    TRY_NEW(*out, &job->arena, 1);
    const char *path =
        *parent->path ? arena_printf(&job->arena, "%s/%s", parent->path, name) : name;
    TRY_ALLOC(path);
    **out = (sync_node){.name = name, .path = path};
    int depth = 0;
    for (const char *c = path; *c; c++) depth += *c == '/';
    return check_depth(depth);
}

/* ---- Comparing and copying ---- */

static tufa_status *advance(sync_job *job, int64_t files, int64_t bytes) {
    job->files_done += files;
    job->bytes_done += bytes;
    const sync_options *options = job->options;
    double fraction = (double)job->bytes_done / (double)int_max(job->bytes, 1);
    return options->on_progress ? options->on_progress(options->context, job->files_done, fraction)
                                : NULL;
}

static tufa_status *open_source(sync_job *job, const sync_node *node, int *out) {
    const char *path = arena_printf(&job->arena, "%s/%s", job->options->source, node->path);
    TRY_ALLOC(path);
    TRY(sync_check(*out = open(path, TO_READ)), "opening %s", path);
    return NULL;
}

/* Fewer bytes than a piece only at the end. */
static ssize_t read_piece(int file, char *into) {
    ssize_t total = 0;
    for (ssize_t size = 1; size && total < SYNC_PIECE_BYTES; total += size)
        if ((size = read(file, into + total, (size_t)(SYNC_PIECE_BYTES - total))) < 0) return -1;
    return total;
}

static tufa_status *compare_bytes(sync_job *job, int ours, int theirs, bool *is_same) {
    char *a = job->buffer, *b = a + SYNC_PIECE_BYTES;
    for (ssize_t size = SYNC_PIECE_BYTES, other; size == SYNC_PIECE_BYTES;) {
        TRY(sync_check(size = read_piece(ours, a)));
        TRY(sync_check(other = read_piece(theirs, b)));
        if (size != other || memcmp(a, b, (size_t)size)) return NULL;
        TRY(advance(job, size < SYNC_PIECE_BYTES, size));
    }
    *is_same = true;
    return NULL;
}

/* Times and sizes can agree when the bytes do not, as in a tree from a reproducible build. */
tufa_status *sync_compare_file(sync_job *job, int folder, const sync_node *node, bool *is_same) {
    *is_same = false;
    int ours;
    TRY(open_source(job, node, &ours));
    int theirs = sync_open_file(folder, node->name);
    int64_t bytes_before = job->bytes_done;
    tufa_status *failure = theirs < 0 ? NULL : compare_bytes(job, ours, theirs, is_same);
    if (!*is_same) job->bytes_done = bytes_before;
    if (theirs >= 0) close(theirs);
    close(ours);
    return failure;
}

static tufa_status *copy_bytes(sync_job *job, int from, int to, bool is_progress) {
    for (ssize_t size = SYNC_PIECE_BYTES; size == SYNC_PIECE_BYTES;) {
        TRY(sync_check(size = read_piece(from, job->buffer)));
        for (ssize_t at = 0, written; at < size; at += written)
            TRY(sync_check(written = write(to, job->buffer + at, (size_t)(size - at))));
        if (is_progress) TRY(advance(job, size < SYNC_PIECE_BYTES, size));
    }
    return sync_check(fsync(to));
}

static tufa_status *write_copy(sync_job *job, const sync_node *node, int from, int folder,
                               const char *name) {
    int to = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, sync_mode_of(node));
    TRY(sync_check(to));
    fchmod(to, sync_mode_of(node)); /* undoes the umask, where the file system has modes */
    tufa_status *failure = copy_bytes(job, from, to, node->action < SYNC_SET_MODE);
    close(to);
    return failure;
}

static tufa_status *check_unchanged(int file, const struct stat *then) {
    struct stat now;
    TRY(sync_check(fstat(file, &now)));
    if (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
        return NULL;
    return status_new(TUFA_FAILED_PRECONDITION, "its source changed during the sync; run it again");
}

tufa_status *sync_copy_file(sync_job *job, const sync_node *node, int folder, const char *name) {
    int from;
    TRY(open_source(job, node, &from));
    tufa_status *failure = write_copy(job, node, from, folder, name);
    if (!failure) failure = check_unchanged(from, &node->about);
    close(from);
    return failure;
}

/* Without hard links it takes a copy. */
tufa_status *sync_carry_over(sync_job *job, const sync_node *node, int from, int to) {
    if (!linkat(from, node->name, to, node->name, 0)) return NULL;
    if (S_ISLNK(node->about.st_mode)) {
        ssize_t size = readlinkat(from, node->name, job->buffer, SYNC_PIECE_BYTES);
        TRY(sync_check(size));
        job->buffer[size] = '\0';
        return sync_check(symlinkat(job->buffer, to, node->name));
    }
    int file = S_ISREG(node->about.st_mode) ? sync_open_file(from, node->name) : -1;
    TRY(sync_check(file));
    tufa_status *failure = write_copy(job, node, file, to, node->name);
    close(file);
    return failure;
}

/* ---- Removing ---- */

static tufa_status *remove_at(int parent, const char *name, int depth);

static tufa_status *remove_all_in(int folder, mem_arena *arena, int depth) {
    TRY(check_depth(depth));
    sync_names names;
    TRY(sync_list(folder, arena, &names));
    LIST_EACH(name, &names) TRY(remove_at(folder, *name, depth + 1));
    return NULL;
}

/* Trying rmdir first stops at a mount point, which it calls busy, before anything there is lost. */
static tufa_status *remove_at(int parent, const char *name, int depth) {
    if (!unlinkat(parent, name, 0) || errno == ENOENT) return NULL;
    if (errno != EISDIR) return status_from_errno(errno);
    if (!unlinkat(parent, name, AT_REMOVEDIR)) return NULL;
    if (errno != ENOTEMPTY && errno != EEXIST) return status_from_errno(errno);
    int folder = sync_open_folder(parent, name);
    TRY(sync_check(folder));
    fchmod(folder, S_IRWXU); /* it may be read-only */
    mem_arena arena = {0};
    tufa_status *failure = remove_all_in(folder, &arena, depth);
    arena_free(&arena);
    close(folder);
    return failure ? failure : sync_check(unlinkat(parent, name, AT_REMOVEDIR));
}

tufa_status *sync_remove(int parent, const char *name) { return remove_at(parent, name, 0); }
