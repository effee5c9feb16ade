/* From the names that a user gives to the feeds and fetches of an entry. */
#pragma once

#include "base/suggest.h"
#include "runtime/program.h"

/* Each list ends with NULL, or is NULL. */
typedef struct {
    const char *signature;
    const char *const *feeds, *const *fetches; /* as in tufa_entry_open_tensors */
    const char *const *constants; /* "NAME=VALUE" */
    bool takes_any_shape; /* whatever the inputs declare */
} selection;

/* *out lives in the arena and the model. */
tufa_status *select_entry(const model *m, const selection *wanted, mem_arena *arena,
                          program_spec *out);

/* As in tufa_entry_open_gradient. */
typedef struct {
    const char *of;
    int64_t element;
    const char *const *wrt;
} gradient_selection;

/* *out also borrows from `base`. */
tufa_status *select_gradient(const model *m, const program_spec *base,
                             const gradient_selection *wanted, mem_arena *arena, program_spec *out);

/* Appends "x (float32[?,3]), y (int64[])". */
void select_describe_ports(import_ports ports, text *out);

/* The key that `name` may have been meant for. */
suggestion select_near_port(import_ports ports, const char *name);
