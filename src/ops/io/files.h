/* Which files an op may touch. A model may read within its own folder, and write nothing. Only the
 * program that runs it can grant more. */
#pragma once

#include "base/list.h"
#include "ops/call.h"

typedef struct file_grant {
    /* Strings that were fed to this run. Any op may use one as a path, or a name that a Saver makes
     * of it for a shard. */
    LIST(attr_strings) fed;
    /* True for a node, outside any function, that the program made itself. It may use any path. */
    bool (*is_own)(const void *context, const char *node);
    const void *context;
} file_grant;

/* Notes the strings among a run's inputs, which are owned. The arena holds them. */
tufa_status *file_grant_feeds(file_grant *grant, const tensor *in, int count, mem_arena *arena);

bool files_are_granted(const op_call *call, str path);

/* The path as a C string, in the call's scratch. */
tufa_status *files_path(const op_call *call, str path, const char **out);

/* The same, but refused unless it is granted. It makes the folders that the file needs. */
tufa_status *files_path_to_write(const op_call *call, str path, const char **out);

/* The folder that a read of this path is confined to, for file_open_within. */
const char *files_readable(const op_call *call, str path);

/* The whole of a file, in the call's scratch. */
tufa_status *files_read(const op_call *call, const char *path, str *out);
