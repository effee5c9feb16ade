/* Inputs made up for a check, when the user gives none. They are the same each time. */
#pragma once

#include "base/caps.h"
#include "export/conversion.h"

/* Nothing says which sizes and values a model takes, so there are several guesses. */
enum { EXAMPLE_GUESSES = 16 };

/* `rows` is the size of a first dimension that is open. The arena holds the inputs. */
tufa_status *example_make(import_ports inputs, int guess, int64_t rows, mem_arena *arena,
                          tensor **out);

/* The status of `run`, which gives the model that guess. A size that nobody asked for must not take
 * the machine's memory, as attention over every pixel would: past LIMIT_GUESS_BYTES, the guess is
 * rejected. The model's own cap, if it refuses less than that, is an error as ever. */
#define EXAMPLE_TRIED(m, guess, run)                                              \
    ({                                                                            \
        caps trying_ = {0};                                                       \
        example_enter(m, guess, &trying_) ?: example_leave(guess, &trying_, run); \
    })
tufa_status *example_enter(const model *m, int guess, caps *trying);
tufa_status *example_leave(int guess, caps *trying, tufa_status *outcome);

/* The same inputs, with each float moved by up to this share of its size. */
tufa_status *example_jitter(const tensor *in, int count, double share, mem_arena *arena,
                            tensor **out);
