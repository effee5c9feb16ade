/* A folder of a test's own files. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/str.h"
#include "check.h"

typedef struct {
    char path[32];
    char last[96]; /* the path that scratch_path gave last */
} scratch_folder;

static inline scratch_folder scratch_new(void) {
    scratch_folder folder = {.path = "/tmp/tufa-test-XXXXXX"};
    assert_non_null(mkdtemp(folder.path));
    return folder;
}

static inline const char *scratch_path(scratch_folder *folder, const char *name) {
    snprintf(folder->last, sizeof folder->last, "%s/%s", folder->path, name);
    return folder->last;
}

static inline const char *scratch_write(scratch_folder *folder, const char *name, str contents) {
    remove(scratch_path(folder, name)); /* emptying a file in place waits for the disk */
    FILE *stream = fopen(folder->last, "wb");
    if (!stream) FAIL("cannot write %s", folder->last);
    assert_int_equal(fwrite(contents.data, 1, contents.size, stream), contents.size);
    assert_int_equal(fclose(stream), 0);
    return folder->last;
}

static inline int scratch_remove(const char *path, const struct stat *facts, int kind,
                                 struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static inline void scratch_free(const scratch_folder *folder) {
    assert_int_equal(nftw(folder->path, scratch_remove, 4, FTW_DEPTH | FTW_PHYS), 0);
}
