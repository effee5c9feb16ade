/* What the flags say about reading rows and writing results. */
#pragma once

#include "cli/flags.h"
#include "data/results/results.h"
#include "data/rows/dataset.h"

/* The errors of these two are wrong usage. They read no file. */
tufa_status *choices_of_rows(cli_args *args, dataset_options *out);

typedef struct {
    const char *path; /* NULL for standard output */
    results_format format;
    int64_t top;
    const char *labels_path;
    const char *rejects_path; /* NULL unless bad rows are skipped */
    bool needs_rows; /* even if the inputs are arrays */
} result_choices;

tufa_status *choices_of_results(cli_args *args, result_choices *out);

/* Gives the inputs and their features the columns of --map and the values of --fill. */
tufa_status *choices_for_fields(cli_args *args, field *inputs, size_t count);
