#include "sync/sync.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "sync/job.h"

static void tell_plan(const sync_options *options, const sync_node *node) {
    static const sync_change changes[] = {[SYNC_CREATE] = SYNC_ADDED,
                                          [SYNC_REPLACE] = SYNC_UPDATED,
                                          [SYNC_SET_MODE] = SYNC_UPDATED,
                                          [SYNC_KEEP] = SYNC_UNCHANGED,
                                          [SYNC_DELETE] = SYNC_DELETED};
    if (*node->path)
        options->on_plan(options->context, changes[node->action], node->path, sync_is_folder(node));
    LIST_EACH(child, &node->children) tell_plan(options, *child);
}

/* The folder is -1 in a dry run that would have to make it. */
static tufa_status *mirror(sync_job *job, int folder, sync_node *node, bool is_partial) {
    const sync_options *options = job->options;
    if (!options->dry_run && flock(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return status_new(TUFA_FAILED_PRECONDITION, "another sync is writing to %s",
                          options->destination);
    if (folder >= 0) TRY(sync_compare(job, folder, node, is_partial));
    if (options->on_plan) tell_plan(options, node);
    return options->dry_run ? NULL : sync_apply(job, folder, node);
}

static tufa_status *run(sync_job *job) {
    const char *destination = job->options->destination;
    REQUIRE(*job->options->source && *destination, "a folder's name is empty");
    TRY(file_resolve(destination, &job->arena, &job->real_destination));
    file_kind kind = file_kind_of(job->real_destination);
    REQUIRE(kind == FILE_ABSENT || kind == FILE_FOLDER, "%s is not a folder", destination);
    sync_node *top;
    TRY(sync_read_source(job, &top));
    TRY_ALLOC(job->buffer = mem_alloc(2 * SYNC_PIECE_BYTES));

    /* A destination that is itself a version is changed whole too, from the folder above it. */
    char *path = arena_printf(&job->arena, "%s/", job->real_destination);
    TRY_ALLOC(path);
    const char *name = strrchr(job->real_destination, '/') + 1;
    sync_node above = {.name = "", .path = ""};
    bool is_version = sync_is_version(name);
    if (is_version) {
        top->name = name;
        path[name - job->real_destination] = '\0';
        TRY(LIST_PUSH(&job->arena, &above.children, top));
    }
    if (!job->options->dry_run) TRY(file_make_parents(path));
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && !(job->options->dry_run && errno == ENOENT))
        return status_wrap(status_from_errno(errno), "opening %s", destination);
    tufa_status *failure = mirror(job, folder, is_version ? &above : top, is_version);
    if (folder >= 0) close(folder);
    return failure;
}

tufa_status *sync_run(const sync_options *options) {
    sync_job job = {.options = options};
    tufa_status *failure = run(&job);
    mem_free(job.buffer);
    arena_free(&job.arena);
    return failure;
}
