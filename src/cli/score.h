/* Streaming any number of rows through a model, to results in the same order. */
#pragma once

#include "cli/choices.h"
#include "data/arrays.h"

/* The rows come from the flags' sources; every run also gets the arrays. */
tufa_status *score(cli_args *args, tufa_entry *entry, const array_list *arrays,
                   const result_choices *wanted);
