/* The targets as property tests, which run the same inputs each time.
 *
 *   fuzz                       runs each target on its seeds, and on its trials
 *   fuzz --target=NAME         runs one
 *   fuzz --target=NAME FILE... replays */
#include "base/file.h"
#include "fuzz/driver.h"

static const char *words;

static str random_word(fuzz_input *input) {
    size_t at = fuzz_below(input, strlen(words));
    while (at && words[at - 1] != ' ') at--;
    return (str){words + at, strcspn(words + at, " ")};
}

void fuzz_mutate_bytes(fuzz_input *input) {
    static const char extremes[] = "\0\0\0\0\0\0\0\x80\xff\xff\xff\xff\xff\xff\xff\x7f";
    char bytes[16];
    size_t at = fuzz_below(input, input->size), left = input->size - at;
    size_t size = (size_t)int_min((int64_t)left, 1 + (int64_t)fuzz_below(input, 8));
    switch (left ? fuzz_below(input, 8) : 0) {
    case 0: fuzz_replace(input, at, 0, random_word(input)); break;
    case 1: fuzz_replace(input, at, size, random_word(input)); break;
    case 2: fuzz_replace(input, at, fuzz_below(input, 4) ? size : left, str_of("")); break;
    case 3: memcpy(input->data + at, extremes + fuzz_below(input, 17 - size), size); break;
    case 4:
        memcpy(bytes, input->data + at, size);
        fuzz_replace(input, fuzz_below(input, input->size), 0, (str){bytes, size});
        break;
    case 5: input->data[at] = (char)(input->data[at] + (fuzz_below(input, 2) ? 1 : -1)); break;
    default: input->data[at] ^= (char)(1 << fuzz_below(input, 8));
    }
}

/* From a block of just its size, so that a read past its end shows. */
static void run_copy(const fuzz_target *target, str input) {
    char *copy = mem_alloc(input.size ? input.size : 1);
    FUZZ_ASSERT(copy);
    mem_copy(copy, input.data, input.size);
    target->run((str){copy, input.size});
    mem_free(copy);
}

static void run_trials(const fuzz_target *target) {
    fuzz_seeds seeds = fuzz_seeds_of(target);
    size_t count = seeds.all.count;
    fprintf(stderr, "%s: %zu seeds, %d trials\n", target->name, count, target->trials);
    for (size_t i = 0; i < count; i++) run_copy(target, seeds.all.items[i]);
    words = target->words ? target->words : "0";
    fuzz_input input = {arena_alloc(&seeds.arena, target->max_size, 1), 0, target->max_size, 1};
    FUZZ_ASSERT(input.data);
    for (int trial = 0; trial < target->trials; trial++) {
        fuzz_replace(&input, 0, input.size, seeds.all.items[fuzz_below(&input, count)]);
        for (size_t n = 1 + fuzz_below(&input, 3); n; n--) fuzz_mutate(target, &input);
        run_copy(target, (str){input.data, input.size});
    }
    arena_free(&seeds.arena);
}

static void replay(const fuzz_target *target, const char *path) {
    mem_arena arena = {0};
    str input;
    fuzz_must(file_read_path(path, &arena, &input));
    run_copy(target, input);
    arena_free(&arena);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        for (size_t i = 0; fuzz_targets[i]; i++) run_trials(fuzz_targets[i]);
        return 0;
    }
    const fuzz_target *target = fuzz_target_of(argv[1]);
    if (!target) fuzz_fail("usage: fuzz [--target=NAME [FILE...]]");
    if (argc == 2) run_trials(target);
    for (int i = 2; i < argc; i++) replay(target, argv[i]);
    return 0;
}
