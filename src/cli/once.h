/* One run on whole arrays, whose results are arrays too. */
#pragma once

#include "cli/job.h"

/* Writes the results to an .npz or .npy file; or with no path, shows them in `out`. */
tufa_status *once_run(cli_args *args, tufa_entry *entry, const array_list *inputs, const char *path,
                      text *out);
