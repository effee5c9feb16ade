/* Output files that appear whole or not at all. Errors name the file. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* Fails if the path is a folder, or its folder is missing or read-only. */
tufa_status *output_check(const char *path);

/* Whether both would write one file, which need not exist yet. */
bool output_is_same(const char *a, const char *b);

/* Writes go to a draft in the file's folder, with links followed. Where the file system allows, the
 * draft has no name, so a process that is killed leaves nothing. A pipe or a device cannot be
 * replaced, and is written directly. */
typedef struct {
    FILE *stream; /* writes need not be checked: it remembers a failure */
    const char *path; /* borrowed */
    struct output_place *place; /* of a draft */
} output_file;

/* A NULL path is standard output. The caller closes *out, even on failure. */
tufa_status *output_open(const char *path, output_file *out);

/* Fails if any write has. */
tufa_status *output_status(const output_file *f);

/* Puts the draft in the file's place. */
tufa_status *output_commit(output_file *f);

/* Drops a draft that was not committed. It accepts a zeroed struct. */
void output_close(output_file *f);

/* A nameless file for writing and reading back, beside the output if it can be. */
tufa_status *output_scratch(const output_file *f, FILE **out);

/* Opens, has `writer` fill the stream, commits and closes. */
typedef tufa_status *output_writer(FILE *stream, const void *context);
tufa_status *output_replace(const char *path, output_writer *writer, const void *context);
