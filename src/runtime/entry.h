/* A way through a model, kept compiled. A counted object, shared between threads. */
#pragma once

#include "runtime/parallel.h"
#include "runtime/select.h"

typedef struct {
    object base;
    model *model;
    mem_arena arena;
    program_spec spec;
    import_ports inputs, outputs; /* what a run takes and gives */
    tensor output_keys; /* as C strings, which a result can keep without keeping the model */
    parallel_rows rows; /* set before the first run, if the parts of a device may share them */

    pthread_mutex_t lock;
    program *current;
} entry;

/* The entry holds a reference to the model. The caller releases *out. */
tufa_status *entry_open(model *m, const selection *wanted, entry **out);

/* The same, for an entry with the inputs of another. */
tufa_status *entry_open_gradient(entry *base, const gradient_selection *wanted, entry **out);

/* The same for these very ends, which borrow from `arena`. The entry takes that over. */
tufa_status *entry_open_ends(model *m, const import_entry *ends, mem_arena *arena, entry **out);

/* Consumes `in`, whose dtypes and shapes must suit the inputs. On success the caller owns `out`,
 * which are plain and do not depend on the inputs. */
tufa_status *entry_run_under(entry *e, run_terms terms, tensor *in, tensor *out);

static inline tufa_status *entry_run(entry *e, tensor *in, tensor *out) {
    return entry_run_under(e, (run_terms){0}, in, out);
}
