/* Runs a program on a parallel device: each part takes some of the rows, and their results are
 * joined in order. */
#pragma once

#include "data/rows/batching.h"
#include "runtime/program.h"

/* What an analysis that found the rows independent took the inputs for, and found of the results.
 */
typedef struct {
    const batching_input *inputs; /* at least one has rows */
    const bool *is_shared;
    int input_count, output_count;
} parallel_rows;

/* As program_run, which takes any run that has too few rows or finds the parts busy. */
tufa_status *parallel_run(const model *m, program *p, const parallel_rows *rows, run_terms terms,
                          tensor *in, tensor *out);
