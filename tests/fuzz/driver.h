/* What the two drivers share. */
#pragma once

#include "base/list.h"
#include "fuzz/fuzz.h"

struct fuzz_seeds {
    const fuzz_target *target;
    mem_arena arena;
    LIST(str) all;
};

/* It ends with NULL. */
extern const fuzz_target *const fuzz_targets[];

/* The target that "--target=NAME" names, or NULL if the argument is anything else. */
const fuzz_target *fuzz_target_of(const char *argument);

/* The caller frees the arena. */
fuzz_seeds fuzz_seeds_of(const fuzz_target *target);

void fuzz_mutate(const fuzz_target *target, fuzz_input *input);
void fuzz_write_path(const char *path, str contents);
