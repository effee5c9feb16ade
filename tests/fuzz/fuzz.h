/* What a fuzz target is, and what it may call. Targets run from the repository's root. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef struct fuzz_seeds fuzz_seeds;

/* Bytes that are being changed in place. */
typedef struct {
    char *data;
    size_t size, capacity;
    uint64_t random; /* the state of fuzz_below */
} fuzz_input;

typedef void fuzz_mutator(fuzz_input *input);

typedef struct {
    const char *name;
    void (*seed)(fuzz_seeds *seeds);
    void (*run)(str input); /* aborts on a finding */
    fuzz_mutator *mutate; /* optional, in place of fuzz_mutate_bytes */
    const char *words; /* optional: a dictionary, separated by spaces */
    size_t max_size; /* of an input */
    int trials; /* how many seeded mutations the ordinary tests run */
    int seconds; /* how long `make fuzz` runs it; 0 means ten minutes */
} fuzz_target;

#define TARGET(name) extern const fuzz_target fuzz_##name;
#include "fuzz/targets.def"
#undef TARGET

/* Copies a seed, unless it is over the target's size. */
void fuzz_seed(fuzz_seeds *seeds, str contents);

/* The same for each file that a pattern matches, of which there may be none. With `add`, that makes
 * the seeds from the file. */
typedef void fuzz_file_seeder(fuzz_seeds *seeds, const char *path, str contents);
void fuzz_seed_files(fuzz_seeds *seeds, const char *pattern, fuzz_file_seeder *add);

/* Makes a seed of each line. */
fuzz_file_seeder fuzz_seed_lines;

#define FUZZ_BYTES(literal) ((str){literal, sizeof(literal) - 1})
#define FUZZ_SEEDS "tests/fuzz/seeds"
#define FUZZ_CORPUS "../shared/corpus"

/* Makes one change that knows nothing of the format. The driver defines it. */
void fuzz_mutate_bytes(fuzz_input *input);

/* Changes only a range, and gives its new size. */
size_t fuzz_mutate_part(fuzz_input *input, size_t at, size_t size, fuzz_mutator *mutate);

/* Changes one field of a protobuf message, at any depth, and corrects the lengths around it. */
fuzz_mutator fuzz_mutate_message;

/* A random number in [0, bound), or 0 if that is empty. */
size_t fuzz_below(fuzz_input *input, size_t bound);

/* Puts `bytes`, which must lie elsewhere, in place of a range. False if they do not fit. */
bool fuzz_replace(fuzz_input *input, size_t at, size_t size, str bytes);

/* Takes a byte off the front, which then makes a choice for the target; 0 if there is none. */
unsigned fuzz_take_byte(str *input);

/* A cap of 16 MiB, under which a declared size costs little. The arena holds it. */
mem_budget *fuzz_budget(mem_arena *arena);

/* Writes a file, and any folders on its way, under a folder that goes when the process ends. The
 * path is valid until the next call. */
const char *fuzz_write(const char *name, str contents);
const char *fuzz_folder(void);

_Noreturn PRINTF_LIKE(1) void fuzz_fail(const char *format, ...);

#define FUZZ_ASSERT(condition) \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: not so: %s", __FILE__, __LINE__, #condition))

/* For a call that may refuse its input: true if it did not. A refusal must have a message, and must
 * not be TUFA_INTERNAL. It frees the status. */
bool fuzz_accepts(tufa_status *status);

/* For a call that must succeed. */
void fuzz_must(tufa_status *status);

void fuzz_assert_same(str got, str expected);
