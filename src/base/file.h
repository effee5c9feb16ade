/* Reading files. Errors name the file. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/object.h"
#include "base/str.h"

/* An open regular file, as a counted object. It outlives the renaming or deletion of its path. */
typedef struct {
    object base;
    int descriptor;
    uint64_t size;
    char path[];
} file;

typedef enum { FILE_ABSENT, FILE_REGULAR, FILE_FOLDER, FILE_SPECIAL } file_kind;

file_kind file_kind_of(const char *path);

/* With links resolved, so that it holds when the process changes its working folder. */
tufa_status *file_absolute_path(const char *path, mem_arena *arena, const char **out);

/* The same for a path whose last parts need not exist. */
tufa_status *file_resolve(const char *path, mem_arena *arena, const char **out);

/* For paths that are resolved. A folder is within itself. */
bool file_is_within(const char *path, const char *folder);

/* Makes whichever folders are missing on the way to a file. */
tufa_status *file_make_parents(const char *path);

/* The caller releases *out. */
tufa_status *file_open(const char *path, file **out);

/* The same for a path that a model chose: refused unless, with links resolved, it lies in
 * `folder`. A NULL folder grants nothing. */
tufa_status *file_open_within(const char *folder, const char *path, file **out);

/* A file that lives in memory, which `fill` writes. The name is for messages. */
typedef tufa_status *file_filler(FILE *stream, const void *context);
tufa_status *file_in_memory(const char *name, file_filler *fill, const void *context, file **out);

/* Fails unless the file has this range. */
tufa_status *file_check_range(const file *f, uint64_t offset, uint64_t size);

/* Reads exactly this range. Safe from several threads. */
tufa_status *file_read_at(const file *f, uint64_t offset, void *into, size_t size);

/* The whole file, with a NUL byte after it. */
tufa_status *file_read_all(const file *f, mem_arena *arena, str *out);
tufa_status *file_read_path(const char *path, mem_arena *arena, str *out);

/* Fails for the stub that a clone without Git LFS leaves in place of a large file. */
tufa_status *file_refuse_lfs_pointer(const file *f);
