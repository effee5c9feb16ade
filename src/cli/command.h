/* What a command of `tufa` is. Each has a file of its own and a row in main.c. */
#pragma once

#include "cli/flags.h"

typedef struct {
    const char *name, *summary, *examples;
    flag_set flags;
    const char *operands; /* the names of the words that it takes instead of a model; or NULL */
    /* Finds wrong usage, before any file is read. May be NULL. */
    tufa_status *(*check)(cli_args *args);
    /* `out` reaches standard output only on success. Results of any length go there directly. */
    tufa_status *(*execute)(cli_args *args, text *out);
} cli_command;

extern const cli_command command_inspect, command_run, command_bench, command_grad, command_convert,
    command_devices, command_sync;
