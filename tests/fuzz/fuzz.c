#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz/driver.h"

const fuzz_target *const fuzz_targets[] = {
#define TARGET(name) &fuzz_##name,
#include "fuzz/targets.def"
    NULL};

const fuzz_target *fuzz_target_of(const char *argument) {
    static const char flag[] = "--target=";
    if (!str_starts_with(str_of(argument), str_of(flag))) return NULL;
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        if (!strcmp((*target)->name, argument + strlen(flag))) return *target;
    fuzz_fail("%s names no row of tests/fuzz/targets.def", argument);
}

fuzz_seeds fuzz_seeds_of(const fuzz_target *target) {
    fuzz_seeds seeds = {.target = target};
    target->seed(&seeds);
    if (!seeds.all.count)
        fuzz_fail("%s has no seeds: run from the repository's root", target->name);
    return seeds;
}

static tufa_status *add_seed(fuzz_seeds *seeds, str contents) {
    TRY_ALLOC(contents.data = arena_copy(&seeds->arena, contents.data, contents.size));
    return LIST_PUSH(&seeds->arena, &seeds->all, contents);
}

void fuzz_seed(fuzz_seeds *seeds, str contents) {
    if (contents.size <= seeds->target->max_size) fuzz_must(add_seed(seeds, contents));
}

void fuzz_seed_files(fuzz_seeds *seeds, const char *pattern, fuzz_file_seeder *add) {
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found)) return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        file *f;
        fuzz_must(file_open(found.gl_pathv[i], &f));
        if (f->size <= (add ? 1 << 20 : seeds->target->max_size)) {
            mem_arena arena = {0};
            str contents;
            fuzz_must(file_read_all(f, &arena, &contents));
            if (add) add(seeds, f->path, contents);
            else fuzz_seed(seeds, contents);
            arena_free(&arena);
        }
        object_release(f);
    }
    globfree(&found);
}

void fuzz_seed_lines(fuzz_seeds *seeds, const char *path, str contents) {
    (void)path;
    for (str line; str_next(&contents, '\n', &line);) fuzz_seed(seeds, line);
}

unsigned fuzz_take_byte(str *input) {
    if (!input->size) return 0;
    const unsigned byte = (uint8_t)input->data[0];
    *input = str_slice(*input, 1, input->size);
    return byte;
}

mem_budget *fuzz_budget(mem_arena *arena) {
    mem_budget *budget;
    fuzz_must(mem_budget_new(16 << 20, &budget));
    fuzz_must(arena_adopt(arena, budget));
    return budget;
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) { nftw(fuzz_folder(), remove_one, 4, FTW_DEPTH | FTW_PHYS); }

const char *fuzz_folder(void) {
    static char path[32];
    if (*path) return path;
    snprintf(path, sizeof path, "%s/tufa-fuzz-XXXXXX",
             access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    FUZZ_ASSERT(mkdtemp(path) && !atexit(remove_folder));
    return path;
}

void fuzz_write_path(const char *path, str contents) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (descriptor < 0) {
        fuzz_must(file_make_parents(path));
        descriptor = open(path, O_WRONLY | O_CREAT, 0644);
    }
    if (write(descriptor, contents.data, contents.size) != (ssize_t)contents.size)
        fuzz_fail("cannot write %s", path);
    close(descriptor);
}

const char *fuzz_write(const char *name, str contents) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name);
    fuzz_write_path(path, contents);
    return path;
}

void fuzz_fail(const char *format, ...) {
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    fprintf(stderr, "fuzz: %s\n", text_cstr(&message));
    abort();
}

bool fuzz_accepts(tufa_status *status) {
    if (!status) return true;
    const char *message = tufa_status_message(status);
    if (tufa_status_code(status) == TUFA_INTERNAL || !*message)
        fuzz_fail("a refusal is internal, or gives no cause: %s", message);
    tufa_status_free(status);
    return false;
}

void fuzz_must(tufa_status *status) {
    if (status) fuzz_fail("%s", tufa_status_message(status));
}

void fuzz_assert_same(str got, str expected) {
    if (str_equal(got, expected)) return;
    text a = {0}, b = {0};
    text_quote(&a, got);
    text_quote(&b, expected);
    fuzz_fail("got\n%s\nand not\n%s", text_cstr(&a), text_cstr(&b));
}
