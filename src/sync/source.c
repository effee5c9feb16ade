/* Reads the whole source first, so that a fault in it is found before anything is changed. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "sync/files.h"
#include "sync/pattern.h"

typedef struct ancestor {
    const struct stat *about;
    const struct ancestor *parent;
} ancestor;

static tufa_status *refuse_overlap(sync_job *job, const char *path) {
    const char *real;
    TRY(file_absolute_path(path, &job->arena, &real));
    REQUIRE(!file_is_within(real, job->real_destination) &&
                !file_is_within(job->real_destination, real),
            "%s overlaps the destination %s", path, job->options->destination);
    return NULL;
}

static bool is_loop(const struct stat *about, const ancestor *above) {
    for (; above; above = above->parent)
        if (above->about->st_dev == about->st_dev && above->about->st_ino == about->st_ino)
            return true;
    return false;
}

static tufa_status *read_folder(sync_job *job, const char *path, sync_node *node,
                                const ancestor *above);

static tufa_status *read_entry(sync_job *job, sync_node *parent, const char *name,
                               const ancestor *above) {
    sync_node *node;
    TRY(sync_new_node(job, parent, name, &node), "reading %s", job->options->source);
    const char *path = arena_printf(&job->arena, "%s/%s", job->options->source, node->path);
    TRY_ALLOC(path);
    TRY(sync_check(lstat(path, &node->about)), "reading %s", path);
    bool is_link = S_ISLNK(node->about.st_mode);
    if (is_link) TRY(sync_check(stat(path, &node->about)), "following the link %s", path);
    if (is_link && is_loop(&node->about, above)) return NULL;
    if (is_link) TRY(refuse_overlap(job, path));
    node->is_in_source = true;
    TRY(LIST_PUSH(&job->arena, &parent->children, node));
    if (sync_is_folder(node)) return read_folder(job, path, node, above);
    REQUIRE(S_ISREG(node->about.st_mode), "%s is neither a file nor a folder", path);
    job->files++;
    job->bytes += node->about.st_size;
    return NULL;
}

static tufa_status *read_folder(sync_job *job, const char *path, sync_node *node,
                                const ancestor *above) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TRY(sync_check(folder), "reading %s", path);
    sync_names names;
    tufa_status *failure = sync_list(folder, &job->arena, &names);
    close(folder);
    TRY(failure, "reading %s", path);
    LIST_EACH(name, &names)
        if (!sync_is_ignored(*name))
            TRY(read_entry(job, node, *name, &(ancestor){&node->about, above}));
    return NULL;
}

tufa_status *sync_read_source(sync_job *job, sync_node **top) {
    const char *path = job->options->source;
    TRY_NEW(*top, &job->arena, 1);
    **top = (sync_node){.name = "", .path = "", .is_in_source = true};
    TRY(sync_check(stat(path, &(*top)->about)), "reading %s", path);
    REQUIRE(sync_is_folder(*top), "%s is not a folder", path);
    TRY(refuse_overlap(job, path));
    TRY(read_folder(job, path, *top, NULL));
    if (job->files) return NULL;
    return status_new(TUFA_FAILED_PRECONDITION, "%s holds no files, so nothing was changed", path);
}
