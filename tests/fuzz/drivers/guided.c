/* libFuzzer's way into a target.
 *
 *   fuzz                               lists the targets
 *   fuzz --target=NAME [FLAGS]         fuzzes, in FUZZ_WORK/NAME; the flags are libFuzzer's
 *   fuzz --target=NAME [FLAGS] FILE... replays */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/driver.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

static const fuzz_target *target;
static mem_arena arena;
static LIST(char *) arguments;

static tufa_status *add_argument(char *argument) {
    TRY_ALLOC(argument);
    return LIST_PUSH(&arena, &arguments, argument);
}

#define ADD_ARGUMENT(...) fuzz_must(add_argument(arena_printf(&arena, __VA_ARGS__)))

static void write_seeds(const char *work) {
    fuzz_seeds seeds = fuzz_seeds_of(target);
    for (size_t i = 0; i < seeds.all.count; i++)
        fuzz_write_path(arena_printf(&seeds.arena, "%s/corpus/seed-%zu", work, i),
                        seeds.all.items[i]);
    arena_free(&seeds.arena);
    ADD_ARGUMENT("%s/corpus", work);
}

static void write_dictionary(const char *work) {
    text lines = {0};
    for (str rest = str_of(target->words), word; str_next(&rest, ' ', &word);) {
        text_add(&lines, "\"");
        for (size_t i = 0; i < word.size; i++)
            text_printf(&lines, "\\x%02x", (uint8_t)word.data[i]);
        text_add(&lines, "\"\n");
    }
    fuzz_write_path(arena_printf(&arena, "%s/words", work), text_str(&lines));
    text_free(&lines);
    ADD_ARGUMENT("-dict=%s/words", work);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    bool has_files = false;
    for (int i = 1; i < *argc; i++) {
        if (!target) target = fuzz_target_of((*argv)[i]);
        has_files |= (*argv)[i][0] != '-';
    }
    if (!target) {
        for (size_t i = 0; fuzz_targets[i]; i++) puts(fuzz_targets[i]->name);
        exit(*argc > 1);
    }
    ADD_ARGUMENT("%s", (*argv)[0]);
    ADD_ARGUMENT("-timeout=25");
    if (!has_files) {
        const char *work = arena_printf(&arena, "%s/%s", FUZZ_WORK, target->name);
        write_seeds(work);
        if (target->words) write_dictionary(work);
        ADD_ARGUMENT("-artifact_prefix=%s/", work);
        ADD_ARGUMENT("-max_len=%zu", target->max_size);
        ADD_ARGUMENT("-max_total_time=%d", target->seconds ? target->seconds : 600);
        ADD_ARGUMENT("-len_control=100");
        ADD_ARGUMENT("-print_final_stats=1");
    }
    for (int i = 1; i < *argc; i++) ADD_ARGUMENT("%s", (*argv)[i]); /* the last of a flag holds */
    *argc = (int)arguments.count;
    *argv = arguments.items;
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    target->run((str){data, size});
    return 0;
}

void fuzz_mutate_bytes(fuzz_input *input) {
    if (input->capacity) input->size = LLVMFuzzerMutate(input->data, input->size, input->capacity);
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed) {
    fuzz_input input = {data, size < capacity ? size : capacity, capacity, seed};
    fuzz_mutate(target, &input);
    return input.size;
}
