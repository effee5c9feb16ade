/* What `tufa inspect` draws, and the forms in which it does. */
#pragma once

#include "api/tooling.h"
#include "cli/flags.h"

typedef struct {
    const char *model, *signature;
    tooling_graph source, compiled; /* the second has no nodes if the model does not compile */
    tooling_profile profile; /* with no steps if it does not run */
    const char *problem; /* why either is so, or NULL */
    const char *inputs; /* of the run, in words; or NULL */
    int64_t timed_runs; /* 0 if the profile's times mean nothing */
} drawing;

/* Loads, compiles and runs the model, as far as that goes. The command's arena holds *out. */
tufa_status *drawing_make(cli_args *args, drawing *out);

tufa_status *drawing_as_html(const drawing *d, text *out);
tufa_status *drawing_as_dot(const drawing *d, text *out);
