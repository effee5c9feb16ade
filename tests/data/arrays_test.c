/* Damaged array files, at every byte. Sound ones are checked against numpy in tests/cli. */
#include "data/arrays.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "check.h"

static const float values[] = {1, 2, 3, 4, 5, 6};

/* Whether the bytes were accepted, as a file at `path`. */
static bool accepts(const char *path, str bytes, mem_arena *arena, array_list *out) {
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, stream), bytes.size);
    fclose(stream);
    *out = (array_list){0};
    tufa_status *error = arrays_read(path, arena, out);
    bool accepted = !error;
    if (error) assert_fails(error, path);
    return accepted;
}

static void assert_intact(const array_list *found) {
    assert_int_equal(found->count, 1);
    LIST_EACH(array, found) assert_memory_equal(array->data, values, sizeof values);
}

static void damage_every_byte(char *path, bool has_checksum) {
    assert_false(close(mkstemps(path, 4)));
    tufa_tensor array = {"x", TUFA_F32, 2, (const int64_t[]){2, 3}, values};
    assert_ok(arrays_write(path, &(array_list){&array, 1, 1}));
    mem_arena arena = {0};
    array_list found;
    str whole;
    assert_ok(file_read_path(path, &arena, &whole));
    assert_true(accepts(path, whole, &arena, &found));
    for (size_t at = 0; at < whole.size; at++) {
        assert_false(accepts(path, str_slice(whole, 0, at), &arena, &found));
        char *flipped = arena_copy(&arena, whole.data, whole.size);
        flipped[at] ^= (char)0x81;
        if (accepts(path, (str){flipped, whole.size}, &arena, &found) && has_checksum)
            assert_intact(&found);
    }
    arena_free(&arena);
    unlink(path);
}

TEST(damaged_npy) { damage_every_byte((char[]){"/tmp/tufa-XXXXXX.npy"}, false); }
TEST(damaged_npz) { damage_every_byte((char[]){"/tmp/tufa-XXXXXX.npz"}, true); }

RUN_TESTS(cmocka_unit_test(damaged_npy), cmocka_unit_test(damaged_npz))
