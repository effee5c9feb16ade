/* tf.Example and tf.SequenceExample: through their ops, in a TFRecord file, and written back. */
#include "data/example.h"

#include "base/crc32c.h"
#include "data/tfrecord.h"
#include "fuzz/fuzz.h"
#include "fuzz/program.h"
#include "fuzz/rows.h"
#include "tensor/tensor.h"
#include "wire/encode.h"

#define BATCH "%r = Pack %a, %b, %a\n"
#define NONE "...:string[0]"

static program programs[] = {
    {.ops = BATCH "%0, %1, %2, %3, %4 = ParseExampleV2 %r, " NONE ", [\"s\"], " NONE ", [\"n\"], "
                  "sparse_types=[string], Tdense=[], dense_shapes=[], ragged_value_types=[i64], "
                  "ragged_split_types=[i32]"},
    {.ops = BATCH "%0, %1 = ParseExample %r, " NONE ", \"s\", \"x\", \"\", [1.0,2.0], "
                  "sparse_types=[], Tdense=[string,f32], dense_shapes=[[?,1],[2]]"},
    {.ops = BATCH "%0, %1, %2, %3, %4, %5, %6, %7 = ParseSequenceExampleV2 %r, " NONE ", " NONE
                  ", " NONE ", " NONE ", [\"s\"], [\"x\"], [\"n\"], [true], "
                  "feature_list_sparse_types=[string], feature_list_dense_types=[f32], "
                  "feature_list_dense_shapes=[[2]], feature_list_ragged_value_types=[i64], "
                  "feature_list_ragged_split_types=[i64]"},
};

static const char *const keys[] = {"x", "n", "s"};

static str feature_of(str record, const char *key, mem_arena *arena) {
    map wanted = {0};
    str feature = {0};
    fuzz_must(map_put(&wanted, arena, str_of(key), &feature));
    fuzz_accepts(example_index(record, EXAMPLE_FEATURES, &wanted, 0));
    return feature;
}

/* It has no dtype if they cannot be read. */
static tensor values_of(str feature, mem_arena *arena) {
    const tufa_dtype dtype = example_dtype(feature);
    int64_t count, again;
    if (!dtype || !fuzz_accepts(example_values(feature, dtype, NULL, 0, &count)))
        return (tensor){0};
    void *values = arena_alloc(arena, (size_t)count, dtype_size(dtype));
    fuzz_must(example_values(feature, dtype, values, count, &again));
    FUZZ_ASSERT(again == count);
    return tensor_borrow(dtype, SHAPE(count), values);
}

static void check_round_trip(str record, const char *key, mem_arena *arena) {
    const tensor before = values_of(feature_of(record, key, arena), arena);
    if (!before.dtype) return;
    text features = {0};
    example_put(&features, str_of(key), before.dtype, before.data, (size_t)before.count);
    fuzz_must(example_finish(&features, arena, &record));
    const tensor after = values_of(feature_of(record, key, arena), arena);
    FUZZ_ASSERT(tensor_identical(&before, &after));
    text_free(&features);
}

static void put_checked(text *out, const void *data, size_t size) {
    text_append(out, data, size);
    text_append(out, &(uint32_t){crc32c_mask(crc32c_extend(0, data, size))}, sizeof(uint32_t));
}

/* After the record comes another, whose length is the input's last byte, as a signed number. */
static void read_framed(str input) {
    text file = {0};
    put_checked(&file, &(uint64_t){input.size}, sizeof(uint64_t));
    put_checked(&file, input.data, input.size);
    put_checked(&file, &(int64_t){input.size ? (int8_t)input.data[input.size - 1] : 0},
                sizeof(int64_t));
    text_append(&file, input.data, input.size);
    str rest = text_str(&file), record;
    fuzz_must(tfrecord_take(&rest, &record));
    fuzz_assert_same(record, input);
    rows_read(KIND_TFRECORD, (str){(char *)&(uint64_t){str_hash(input, 0)}, 2}, text_str(&file));
    text_free(&file);
}

static void run(str input) {
    mem_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        fuzz_accepts(program_run(&programs[i], input, str_of("")));
    for (size_t i = 0; i < COUNT_OF(keys); i++) check_round_trip(input, keys[i], &arena);
    read_framed(input);
    arena_free(&arena);
}

static void seed(fuzz_seeds *seeds) {
    enum { ITEM = 1, KEY = 1, VALUE = 2, STEPS = 2 };
    mem_arena arena = {0};
    text features = {0}, sequence = {0};
    str record;
    example_put(&features, str_of("x"), TUFA_F32, (float[]){1, 2}, 2);
    example_put(&features, str_of("n"), TUFA_I64, (int64_t[]){-1, 300}, 2);
    example_put(&features, str_of("s"), TUFA_STRING, &(str){"ab", 2}, 1);
    fuzz_must(example_finish(&features, &arena, &record));
    fuzz_seed(seeds, record);
    const size_t lists = wire_begin(&sequence, EXAMPLE_FEATURE_LISTS);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const size_t entry = wire_begin(&sequence, ITEM);
        wire_put_string(&sequence, KEY, str_of(keys[i]));
        const size_t list = wire_begin(&sequence, VALUE);
        for (int step = 0; step < STEPS; step++)
            wire_put_string(&sequence, ITEM, feature_of(record, keys[i], &arena));
        wire_end(&sequence, list), wire_end(&sequence, entry);
    }
    wire_end(&sequence, lists);
    text_append(&sequence, record.data, record.size);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        fuzz_must(program_run(&programs[i], text_str(&sequence), str_of("")));
    fuzz_seed(seeds, text_str(&sequence));
    text_free(&features), text_free(&sequence);
    arena_free(&arena);
}

const fuzz_target fuzz_example = {
    .name = "example",
    .seed = seed,
    .run = run,
    .mutate = fuzz_mutate_message,
    .words = "x n s b \x08\x01 \x0d\1\1\1\1",
    .max_size = 512,
    .trials = 2000,
};
