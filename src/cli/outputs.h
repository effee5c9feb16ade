/* A run's outputs as columns of results, beside those that were carried through. */
#pragma once

#include "cli/feed.h"
#include "data/results/ranking.h"

typedef struct {
    const feed *feed;
    const ranking *ranking;
    const field_values *values; /* for each field */
    const tufa_result *result;
    int64_t rows, rows_fed; /* which include any padding */
} finished_run;

/* The columns borrow from the run. It sets run->rows anew where the results do not have the rows of
 * the input. */
tufa_status *outputs_as_columns(finished_run *run, mem_arena *arena, result_columns *out);
