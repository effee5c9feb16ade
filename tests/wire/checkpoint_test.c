/* Checkpoints that TensorFlow no longer writes, and damaged ones. */
#include <snappy-c.h>

#include "base/crc32c.h"
#include "base/file.h"
#include "scratch_folder.h"
#include "tensor/weight.h"
#include "wire/checkpoint.h"
#include "wire/checkpoint_write.h"
#include "wire/text_format.h"

static const float values[] = {1, 2, 3, 4, 5, 6};
static const str shard = {(const char *)values, sizeof values};

static void put_byte(text *t, size_t value) {
    assert_true(value < 128); /* so that it is also a varint */
    text_append(t, &(uint8_t){(uint8_t)value}, 1);
}

static void put_entry(text *block, const char *key, str value) {
    put_byte(block, 0);
    put_byte(block, strlen(key));
    put_byte(block, value.size);
    text_add(block, key);
    text_append(block, value.data, value.size);
}

static void put_message(text *block, const char *key, const ProtobufCMessageDescriptor *type,
                        const char *fields) {
    text encoded = {0};
    assert_ok(wire_from_text(type, str_of(fields), &encoded));
    put_entry(block, key, text_str(&encoded));
    text_free(&encoded);
}

/* Moves the block into the table, and adds its handle to `handles`. */
static void put_block(text *table, text *block, bool compress, text *handles) {
    text_append(block, (uint32_t[]){0, 1}, 8);
    char stored[256];
    size_t size = compress ? sizeof stored - 1 : block->size;
    if (compress) assert_int_equal(snappy_compress(block->data, block->size, stored, &size), 0);
    else mem_copy(stored, block->data, size);
    put_byte(handles, table->size);
    put_byte(handles, size);
    stored[size++] = compress;
    text_append(table, stored, size);
    text_append(table, &(uint32_t){crc32c_mask(crc32c_extend(0, stored, size))}, 4);
    text_free(block);
}

/* The index of one tensor, "w". `extra` overrides fields of its entry. */
static text make_index(bool compress, const char *extra) {
    text table = {0}, block = {0}, handle = {0}, footer = {0}, entry = {0};
    text_printf(&entry,
                "dtype: DT_FLOAT shape { dim { size: 2 } dim { size: 3 } } size: 24 "
                "crc32c: %u %s",
                crc32c_mask(crc32c_extend(0, values, sizeof values)), extra);
    put_message(&block, "", &tf__bundle_header__descriptor, "num_shards: 1");
    put_message(&block, "w", &tf__bundle_entry__descriptor, text_cstr(&entry));
    put_block(&table, &block, compress, &handle);
    put_entry(&block, "x", text_str(&handle));
    text_append(&footer, "\0", 2);
    put_block(&table, &block, compress, &footer);
    while (footer.size < 40) put_byte(&footer, 0);
    text_append(&table, footer.data, footer.size);
    text_append(&table, &(uint64_t){0xdb4775248b80fb57}, 8);
    text_free(&handle), text_free(&footer), text_free(&entry);
    return table;
}

static tufa_status *read_w(str index, str data, const checkpoint_part *part, tensor *out) {
    scratch_folder folder = scratch_new();
    scratch_write(&folder, "c.index", index);
    scratch_write(&folder, "c.data-00000-of-00001", data);
    checkpoint *c;
    *out = (tensor){0};
    tufa_status *error = checkpoint_open(folder.path, scratch_path(&folder, "c"), &c);
    scratch_free(&folder); /* an open checkpoint outlives its files' names */
    if (!error) error = checkpoint_tensor(c, str_of("w"), part, NULL, out);
    object_release(c);
    if (!error) error = weight_force(out);
    if (error) tensor_release(out);
    return error;
}

TEST(reads_plain_and_snappy_blocks) {
    for (int compress = 0; compress < 2; compress++) {
        text index = make_index(compress, "");
        tensor w;
        assert_ok(read_w(text_str(&index), shard, NULL, &w));
        assert_true(shape_same(&w.shape, &SHAPE(2, 3)));
        assert_memory_equal(w.data, values, sizeof values);
        tensor_release(&w);
        text_free(&index);
    }
}

TEST(reads_a_part) {
    text index = make_index(false, "");
    checkpoint_part part = {SHAPE(2, 3), SHAPE(2, 2), {0, 1}};
    tensor w;
    assert_ok(read_w(text_str(&index), shard, &part, &w));
    assert_memory_equal(w.data, ((float[]){2, 3, 5, 6}), 4 * sizeof(float));
    tensor_release(&w);
    part.start[1] = 2;
    assert_fails(read_w(text_str(&index), shard, &part, &w), "outside its shape [2,3]");
    part.whole = SHAPE(2, 4);
    assert_fails(read_w(text_str(&index), shard, &part, &w), "the model expects [2,4]");
    text_free(&index);
}

TEST(refuses_entries_that_do_not_add_up) {
    static const char *const cases[][2] = {
        {"size: 20", "wrong size or shard"},
        {"shard_id: 1", "wrong size or shard"},
        {"offset: -1", "cut short"},
        {"crc32c: 1", "checksum"},
        {"dtype: DT_VARIANT", "not supported"},
        {"slices { extent {} }", "outside its tensor"},
        {"slices { extent {} extent { length: 0 } }", "do not cover"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text index = make_index(false, cases[i][0]);
        tensor w;
        assert_fails(read_w(text_str(&index), shard, NULL, &w), cases[i][1]);
        text_free(&index);
    }
}

TEST(refuses_files_cut_at_any_byte) {
    text index = make_index(true, "");
    tensor w;
    for (size_t size = 0; size < index.size; size++)
        assert_fails(read_w((str){index.data, size}, shard, NULL, &w), "cut short");
    for (size_t size = 0; size < shard.size; size++)
        assert_fails(read_w(text_str(&index), (str){shard.data, size}, NULL, &w), "cut short");
    text_free(&index);
}

TEST(never_misreads_a_changed_byte) {
    text index = make_index(true, "");
    for (size_t at = 0; at < index.size; at++) {
        tensor w;
        index.data[at] ^= 0x11;
        tufa_status *error = read_w(text_str(&index), shard, NULL, &w);
        if (!error) assert_memory_equal(w.data, values, sizeof values);
        index.data[at] ^= 0x11;
        tufa_status_free(error);
        tensor_release(&w);
    }
    text_free(&index);
}

TEST(a_part_of_a_negative_size_does_not_fit) {
    checkpoint_part part;
    assert_true(checkpoint_parse_part(str_of("-9223372036854775807 2,1"), &part));
    assert_false(checkpoint_part_fits(&part));
}

static tufa_status *write_half_twice(FILE *stream, const void *context) {
    checkpoint_index *index = (checkpoint_index *)context;
    const tensor half = tensor_borrow(TUFA_F32, SHAPE(6), values);
    TRY(checkpoint_put(index, str_of("w"), &(checkpoint_part){SHAPE(12), half.shape, {0}}, &half,
                       stream));
    Tf__BundleEntry *whole = map_get(&index->entries, str_of("w"));
    Tf__Slice *twice[] = {whole->slices[0], whole->slices[0]};
    whole->slices = arena_copy(index->arena, twice, sizeof twice), whole->n_slices = 2;
    rewind(stream);
    return checkpoint_write_index(index, stream);
}

TEST(refuses_slices_that_share_their_bytes) {
    mem_arena arena = {0};
    file *f;
    str index;
    tensor w;
    assert_ok(file_in_memory("index", write_half_twice,
                             &(checkpoint_index){&arena, .shard_count = 1}, &f));
    assert_ok(file_read_all(f, &arena, &index));
    assert_fails(read_w(index, shard, NULL, &w), "share their bytes");
    object_release(f);
    arena_free(&arena);
}

RUN_TESTS(cmocka_unit_test(a_part_of_a_negative_size_does_not_fit),
          cmocka_unit_test(refuses_slices_that_share_their_bytes),
          cmocka_unit_test(reads_plain_and_snappy_blocks), cmocka_unit_test(reads_a_part),
          cmocka_unit_test(refuses_entries_that_do_not_add_up),
          cmocka_unit_test(refuses_files_cut_at_any_byte),
          cmocka_unit_test(never_misreads_a_changed_byte))
