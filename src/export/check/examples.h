/* Inputs made up for a check, when the user gives none. They are the same each time. */
#pragma once

#include "export/conversion.h"

/* Nothing says which sizes and values a model takes, so there are several guesses. */
enum { EXAMPLE_GUESSES = 16 };

/* `rows` is the size of a first dimension that is open. The arena holds the inputs. */
tufa_status *example_make(import_ports inputs, int guess, int64_t rows, mem_arena *arena,
                          tensor **out);

/* The same inputs, with each float moved by up to this share of its size. */
tufa_status *example_jitter(const tensor *in, int count, double share, mem_arena *arena,
                            tensor **out);
