/* An entry, compiled against the variables as they were. A counted object, so that a run in flight
 * keeps its program while the entry moves on to a newer one. */
#pragma once

#include "runtime/model.h"

typedef struct {
    import_entry ends;
    int fixed_count; /* the last inputs are compiled in as their values, and not passed to a run */
    bool once; /* restore and init: not worth optimising */
    /* For a gradient: of which element of the first output, or -1. The other outputs are what it is
     * with respect to, and the program gives a gradient for each. */
    int64_t element;
} program_spec;

typedef struct program program;

/* The IR that compiling starts from. The caller frees *out, even on failure. */
tufa_status *program_import(const model *m, const program_spec *spec, ir_func **out);

/* The program borrows the model. */
tufa_status *program_compile(model *m, const program_spec *spec, program **out);

/* False once a variable that may have been folded into it has been written. */
bool program_is_current(const program *p);

/* What holds for one run, beyond the model's options. */
typedef struct {
    const struct file_grant *grant; /* or NULL */
    int64_t deadline; /* by clock_now, in place of the model's timeout; or 0 */
    const _Atomic bool *is_called_off; /* as in caps */
} run_terms;

/* As op_run_block: it consumes `in`. */
tufa_status *program_run_under(program *p, run_terms terms, tensor *in, tensor *out);

static inline tufa_status *program_run(program *p, tensor *in, tensor *out) {
    return program_run_under(p, (run_terms){0}, in, out);
}

/* The same on one part of the model's parallel device. */
tufa_status *program_run_on_part(program *p, int part, run_terms terms, tensor *in, tensor *out);

/* What runs it on the whole device. */
const struct executor *program_executor(const program *p);
