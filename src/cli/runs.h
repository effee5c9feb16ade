/* Tables, pictures and sound as the inputs of whole runs, for the commands that do not score. */
#pragma once

#include "cli/job.h"

/* Adds what the first run would get from any sources, for timing. */
tufa_status *runs_read_first(cli_args *args, tufa_entry *entry, array_list *inputs);

/* The same for a job that is one run, which must then take every row. */
tufa_status *runs_read_as_one(cli_args *args, tufa_entry *entry, array_list *inputs);

typedef struct {
    array_list arrays; /* the inputs, and then the columns of --keep */
    int64_t rows, rows_fed; /* the second counts those that fill up a fixed batch */
} run_inputs;
typedef LIST(run_inputs) run_list;

/* Appends what each run would get. The command's arena holds them. */
tufa_status *runs_read_all(cli_args *args, tufa_entry *entry, const array_list *arrays,
                           run_list *out);
