/* What the commands that run a model share: its inputs, and the entry that the flags select. */
#pragma once

#include "cli/flags.h"
#include "data/arrays.h"

/* A command's `check`, for FLAGS_OF_JOB. */
tufa_status *job_check(cli_args *args);

/* Files of rows, for the input of this name; or with no name, for all that have no array. */
typedef struct {
    const char *name;
    word_list patterns;
} job_source;
typedef LIST(job_source) job_sources;

/* Whatever --inputs or --input gives that is not an array. */
tufa_status *job_find_sources(cli_args *args, job_sources *out);

/* The arrays of --inputs or --input. One that is given alone may have no name. */
tufa_status *job_read_inputs(cli_args *args, array_list *out);

/* Loads the model and compiles it for these inputs and the sources, or for its own if there are
 * neither and `inputs` is NULL. The caller frees *out even on failure. */
tufa_status *job_open(cli_args *args, const array_list *inputs, tufa_entry **out);
