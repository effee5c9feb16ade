/* The files that a user means by a name, a folder or a pattern, and what kind each is. */
#pragma once

#include "base/list.h"
#include "base/str.h"

typedef LIST(const char *) path_list;

/* Adds them in byte order. Folders are searched to any depth, leaving out hidden files; in a
 * pattern, ** stands for any folders. Finding none is an error. */
tufa_status *paths_expand(const char *pattern, mem_arena *arena, path_list *out);

/* Whether that would add a file at `path`. It goes by the names alone, and expands no braces. */
tufa_status *paths_would_take(const char *pattern, const char *path, mem_arena *arena, bool *out);

/* Whether both names lead to one regular file. */
bool paths_are_same(const char *a, const char *b);

typedef enum {
    KIND_UNKNOWN,
    KIND_CSV,
    KIND_JSON,
    KIND_TFRECORD,
    KIND_LINES,
    KIND_FILES, /* each is one string */
    KIND_PICTURE,
    KIND_SOUND,
    KIND_ARRAYS,
    KIND_FOREIGN, /* a format that tufa knows of, and does not read */
} data_kind;

/* A last ".gz" or "-00000-of-00010" makes no difference. */
data_kind paths_kind_by_name(const char *path);

/* By the first bytes, of which it looks at PATHS_TELLING. For a foreign kind, *advice says what it
 * is and what to do. */
enum { PATHS_TELLING = 512 };
data_kind paths_kind_by_content(str start, const char **advice);

/* The same for a regular file; any other is of unknown kind, and is not opened. */
data_kind paths_kind_of_file(const char *path, const char **advice);
