/* A program that is a table of commands. */
#pragma once

#include "command/exit.h"
#include "command/flags.h"
#include "command/handover.h"

typedef struct {
    const char *name, *summary, *examples;
    flag_set flags;
    const char *operands; /* the names of the words that it takes instead of a model; or NULL */
    /* Finds wrong usage, before any file is read. May be NULL. */
    tufa_status *(*check)(cli_args *args);
    /* `out` reaches standard output only on success. Results of any length go there directly. */
    tufa_status *(*execute)(cli_args *args, text *out);
} cli_command;

typedef struct {
    const char *name; /* as it is typed */
    const char *summary, *footer; /* of its help, around the list of commands */
    const flag_def *flags;
    const flag_group *groups;
    const cli_command *const *commands;
    size_t command_count;
    const cli_handover *handovers;
    size_t handover_count;
    /* Calls the command's own, with whatever all commands need around that; or NULL. */
    tufa_status *(*execute)(const cli_command *command, cli_args *args, text *out);
} cli_program;

/* `words` follow the program's name and end with NULL. It gives the exit status. */
int command_main(const cli_program *program, char **words);

/* "tufa: message", on standard error, escaped so that it cannot steer a terminal. */
PRINTF_LIKE(1) void command_tell(const char *format, ...);

/* The same for a status's message, which keeps its lines. */
void command_tell_lines(const char *message);
