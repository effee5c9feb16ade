/* What the commands that run a model share: its inputs, and the entry that the flags select. */
#pragma once

#include "cli/flags.h"
#include "data/arrays.h"

#define FLAGS_OF_JOB                                                                         \
    (FLAG(SIGNATURE) | FLAG(TAGS) | FLAG(FETCH) | FLAG(INPUTS) | FLAG(INPUT) | FLAG(CONST) | \
     FLAG(THREADS) | FLAG(REFERENCE) | FLAG(MAX_MEMORY) | FLAG(TIMEOUT) | FLAG(ALLOW_READ) | \
     FLAG(PRINT_IR))

/* A command's `check`, for these flags. */
tufa_status *job_check(cli_args *args);

/* The arrays of --inputs or --input. One that is given alone may have no name. */
tufa_status *job_read_inputs(cli_args *args, array_list *out);

/* Loads the model and compiles it for these inputs, or for its own if `inputs` is NULL. The caller
 * frees *out even on failure. */
tufa_status *job_open(cli_args *args, const array_list *inputs, tufa_entry **out);
