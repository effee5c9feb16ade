/* The examples of `tufa convert`: --inputs to check on, --calibration, and their --labels. */
#pragma once

#include "cli/flags.h"

typedef LIST(tufa_batch) example_batches;

/* The command's arena holds *out. */
tufa_status *examples_read(cli_args *args, example_batches *out);

/* Adds the path to an error that is about calibration data. It accepts NULL. */
tufa_status *examples_blame(const cli_args *args, tufa_status *error);
