#include "data/rows/paths.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sort.h"
#include "data/stream.h"

#define WILDCARDS "*?[{"

static bool is_hidden(const char *name) {
    return name[0] == '.' || str_find_word("__MACOSX Thumbs.db desktop.ini", str_of(name)) >= 0;
}

static tufa_status *add(const char *path, mem_arena *arena, path_list *out) {
    TRY_ALLOC(path = arena_strdup(arena, path));
    return LIST_PUSH(arena, out, path);
}

/* A broken link is listed, so that it is reported as any unreadable file is. */
static tufa_status *add_walked(FTS *walk, const char *pattern, mem_arena *arena, path_list *out) {
    for (FTSENT *found; (errno = 0, found = fts_read(walk));) {
        int what = found->fts_info;
        const char *path = found->fts_path;
        if (pattern && !strncmp(path, "./", 2) && strncmp(pattern, "./", 2)) path += 2;
        if (found->fts_level && is_hidden(found->fts_name)) fts_set(walk, found, FTS_SKIP);
        else if (what == FTS_DNR || what == FTS_ERR)
            return status_wrap(status_from_errno(found->fts_errno), "%s", path);
        else if ((what == FTS_F || what == FTS_SLNONE || what == FTS_NS) &&
                 (!pattern || !fnmatch(pattern, path, 0)))
            TRY(add(path, arena, out));
    }
    return errno ? status_from_errno(errno) : NULL;
}

static tufa_status *add_folder(const char *folder, const char *pattern, mem_arena *arena,
                               path_list *out) {
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk) return status_wrap(status_from_errno(errno), "%s", folder);
    tufa_status *error = add_walked(walk, pattern, arena, out);
    fts_close(walk);
    return error;
}

/* fnmatch's * crosses folders, so ** and its slash become that. */
static void flatten(char *pattern) {
    for (char *deep; (deep = strstr(pattern, "**/"));)
        memmove(deep + 1, deep + 3, strlen(deep + 2));
}

static tufa_status *add_deep_matches(const char *pattern, mem_arena *arena, path_list *out) {
    const char *slash = memrchr(pattern, '/', strcspn(pattern, WILDCARDS)), *folder = ".";
    if (slash) TRY_ALLOC(folder = arena_copy(arena, pattern, (size_t)(slash + 1 - pattern)));
    char *flat;
    TRY_ALLOC(flat = arena_strdup(arena, pattern));
    flatten(flat);
    return file_kind_of(folder) == FILE_FOLDER ? add_folder(folder, flat, arena, out) : NULL;
}

static tufa_status *add_matches(const char *pattern, mem_arena *arena, path_list *out) {
    glob_t found = {0};
    int result = glob(pattern, GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT, NULL, &found);
    tufa_status *error = result == GLOB_NOSPACE ? status_no_memory() : NULL;
    for (size_t i = 0; !result && !error && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        error = file_kind_of(path) == FILE_FOLDER ? add_folder(path, NULL, arena, out)
                                                  : add(path, arena, out);
    }
    globfree(&found);
    return error;
}

tufa_status *paths_expand(const char *pattern, mem_arena *arena, path_list *out) {
    if (!strcmp(pattern, STREAM_STANDARD_INPUT)) return add(pattern, arena, out);
    size_t before = out->count;
    file_kind kind = file_kind_of(pattern);
    if (kind == FILE_FOLDER) TRY(add_folder(pattern, NULL, arena, out));
    else if (kind != FILE_ABSENT) return add(pattern, arena, out);
    else if (!strpbrk(pattern, WILDCARDS "~"))
        return status_wrap(status_from_errno(errno), "%s", pattern);
    else TRY((strstr(pattern, "**") ? add_deep_matches : add_matches)(pattern, arena, out));
    REQUIRE(out->count > before, "%s: %s", pattern,
            kind == FILE_FOLDER ? "the folder has no files" : "no file matches");
    SORT_STRINGS(out->items + before, out->count - before);
    return NULL;
}

/* Without "." or empty parts, and with a slash before each. */
static tufa_status *tidy(const char *path, mem_arena *arena, char **out) {
    TRY_ALLOC(*out = arena_alloc(arena, strlen(path) + 2, 1));
    char *end = *out;
    for (str rest = str_of(path), part; str_next(&rest, '/', &part);)
        if (part.size && !str_is(part, ".")) *end++ = '/', end = mempcpy(end, part.data, part.size);
    *end = '\0';
    return NULL;
}

tufa_status *paths_would_take(const char *pattern, const char *path, mem_arena *arena, bool *out) {
    char *flat, *name;
    TRY(tidy(pattern, arena, &flat));
    TRY(tidy(path, arena, &name));
    flatten(flat);
    *out = !fnmatch(flat, name, FNM_LEADING_DIR | (strstr(pattern, "**") ? 0 : FNM_PATHNAME));
    return NULL;
}

bool paths_are_same(const char *a, const char *b) {
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
