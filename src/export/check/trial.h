/* Running a conversion's source, and a model made from it, on the same inputs. */
#pragma once

#include "export/conversion.h"

/* Either side, loaded and compiled. Its runs share one state. */
typedef struct {
    const conversion *conversion;
    const export_model *written; /* NULL for the source */
    model *model;
    entry **entries; /* by signature */
    mem_arena arena;
} trial;

/* The first writes the model to memory and reads it back; the second takes the reference path. The
 * caller closes *out, even on failure. */
tufa_status *trial_open(const conversion *c, const export_model *m, trial *out);
tufa_status *trial_open_source(const conversion *c, trial *out);
void trial_close(trial *t);

/* As trial_open, with other kernels for custom ops than the source has. */
tufa_status *trial_open_with(const conversion *c, const export_model *m,
                             const struct user_kernel *kernels, trial *out);

/* Inputs and outputs are in the signature's order, and of the source's dtypes: those that the file
 * takes or gives as integers are quantized and dequantized here. The arena holds *out. */
tufa_status *trial_run(trial *t, size_t signature, const tensor *in, mem_arena *arena,
                       tensor **out);
