/* Commands that are programs of their own, so that `tufa` need not load their libraries. */
#pragma once

#include "base/status.h"

typedef struct {
    const char *name, *summary;
    const char *program; /* beside this one, or on the PATH */
    const char *started_as; /* the name that tells that program what to be */
    const char *alias; /* `tufa` is this command if it is started under this name; may be NULL */
} cli_handover;

/* Becomes the program, under `name`. The word before `words` is overwritten. It returns only an
 * error. */
tufa_status *handover_exec(const cli_handover *to, const char *name, char **words);
