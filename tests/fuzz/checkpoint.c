/* Checkpoints. An input is a protobuf message of their parts, around which checksums are made. */
#include "wire/checkpoint.h"

#include <snappy-c.h>

#include "base/crc32c.h"
#include "base/file.h"
#include "fuzz/fuzz.h"
#include "tensor/weight.h"
#include "wire/checkpoint_write.h"
#include "wire/encode.h"
#include "wire/table.h"

enum {
    SHARD = 1,
    PART, /* that is read of each tensor, besides the whole */
    KEY,
    VALUE, /* of that key; such rows make the last block */
    BLOCK, /* with the byte that gives its compression */
    HANDLES, /* the block that lists the others, in place of a true one */
    INDEX, /* the whole file, in place of all those */
    KINDS
};

/* ---- From an input to files ---- */

static void put_row(text *block, str key, str value) {
    wire_put_varint(block, 0);
    wire_put_varint(block, key.size);
    wire_put_varint(block, value.size);
    text_append(block, key.data, key.size);
    text_append(block, value.data, value.size);
}

/* One restart point, and no compression. */
static str end_block(text *block) {
    text_append(block, "\0\0\0\0\1\0\0\0", 9);
    return text_str(block);
}

static void put_block(text *index, str block, text *handle) {
    wire_put_varint(handle, index->size);
    wire_put_varint(handle, block.size - 1);
    text_append(index, block.data, block.size);
    text_append(index, &(uint32_t){crc32c_mask(crc32c_extend(0, block.data, block.size))}, 4);
}

static void list_block(text *index, str block, text *handles) {
    text handle = {0};
    put_block(index, block, &handle);
    put_row(handles, str_of(""), text_str(&handle));
    text_free(&handle);
}

/* A later field overrides an earlier one. That of strings is left as it is. */
static void put_entry(text *block, str key, str value, str shard, mem_arena *arena) {
    enum { CHECKSUM_TAG = 6 << 3 | WIRE_FIXED32 };
    text mended = {0};
    Tf__BundleEntry *e;
    text_append(&mended, value.data, value.size);
    if (fuzz_accepts(wire_decode(wire_over(&tf__bundle_entry__descriptor, value), arena, &e)) &&
        e->dtype != TF__DATA_TYPE__DT_STRING && (uint64_t)e->offset < shard.size &&
        (uint64_t)e->size <= shard.size - (uint64_t)e->offset) {
        const uint32_t sum = crc32c_mask(crc32c_extend(0, shard.data + e->offset, (size_t)e->size));
        wire_put_varint(&mended, CHECKSUM_TAG);
        text_append(&mended, &sum, sizeof sum);
    }
    put_row(block, key, text_str(&mended));
    text_free(&mended);
}

/* Sets the last part of each kind. */
static void assemble(str input, mem_arena *arena, str parts[KINDS]) {
    text index = {0}, rows = {0}, handles = {0}, footer = {0};
    bytes_field f;
    for (bytes_reader r = bytes_over(input); fuzz_accepts(bytes_next_field(&r, &f));) {
        if (f.number >= KINDS || f.type != WIRE_NESTED) continue;
        const str part = parts[f.number] = bytes_rest(&f.nested);
        if (f.number == VALUE) put_entry(&rows, parts[KEY], part, parts[SHARD], arena);
        if (f.number == BLOCK && part.size) list_block(&index, part, &handles);
    }
    list_block(&index, end_block(&rows), &handles);
    text_append(&footer, "\0", 2);
    put_block(&index, parts[HANDLES].size ? parts[HANDLES] : end_block(&handles), &footer);
    text_append(&index, footer.data, footer.size);
    text_append(&index, (char[40]){0}, 40 - footer.size);
    text_append(&index, &(uint64_t){0xdb4775248b80fb57}, 8);
    if (!parts[INDEX].size) fuzz_must(wire_finish(&index, arena, &parts[INDEX]));
    text_free(&index), text_free(&rows), text_free(&handles), text_free(&footer);
}

/* ---- Reading them ---- */

static void read_tensor(checkpoint *c, str key, const checkpoint_part *part, mem_budget *budget) {
    tensor t = {0};
    if (fuzz_accepts(checkpoint_tensor(c, key, part, budget, &t))) fuzz_accepts(weight_force(&t));
    tensor_release(&t);
}

static tufa_status *write_index(FILE *stream, const void *index) {
    return checkpoint_write_index(index, stream);
}

static str index_as_file(const checkpoint_index *index) {
    file *f;
    str contents;
    fuzz_must(file_in_memory("index", write_index, index, &f));
    fuzz_must(file_read_all(f, index->arena, &contents));
    object_release(f);
    return contents;
}

static void run(str input) {
    mem_arena arena = {0};
    str parts[KINDS] = {0};
    assemble(input, &arena, parts);
    fuzz_write("c.data-00000-of-00001", parts[SHARD]);
    fuzz_write("c.index", parts[INDEX]);
    checkpoint *c;
    checkpoint_part part;
    const bool has_part = checkpoint_parse_part(parts[PART], &part);
    map rows = {0}, merged_rows = {0};
    if (fuzz_accepts(
            checkpoint_open(fuzz_folder(), arena_printf(&arena, "%s/c", fuzz_folder()), &c))) {
        fuzz_must(table_read(parts[INDEX], &arena, &rows));
        mem_budget *budget = fuzz_budget(&arena);
        for (size_t i = 0; i < rows.capacity; i++) {
            if (!rows.slots[i].value) continue;
            read_tensor(c, rows.slots[i].key, NULL, budget);
            if (has_part) read_tensor(c, rows.slots[i].key, &part, budget);
        }
        checkpoint_index merged = {.arena = &arena};
        if (fuzz_accepts(checkpoint_merge(&merged, parts[INDEX]))) {
            fuzz_must(table_read(index_as_file(&merged), &arena, &merged_rows));
            FUZZ_ASSERT(merged_rows.count == rows.count);
        }
        object_release(c);
    }
    arena_free(&arena);
}

/* ---- Seeds ---- */

static tufa_status *write_shard(FILE *stream, const void *context) {
    checkpoint_index *index = (checkpoint_index *)context;
    const tensor half = tensor_borrow(TUFA_F32, SHAPE(2, 3), (float[6]){1, 2, 3}),
                 bools = tensor_borrow(TUFA_BOOL, SHAPE(4, 3), (bool[12]){true}),
                 strings = tensor_borrow(TUFA_STRING, SHAPE(2), (str[]){{"ab", 2}, {"", 0}});
    for (int64_t start = 0; start < 4; start += 2) {
        TRY(checkpoint_put(index, str_of("w"), &(checkpoint_part){SHAPE(4, 3), half.shape, {start}},
                           &half, stream));
        TRY(checkpoint_put(index, str_of("s"), &(checkpoint_part){SHAPE(4), strings.shape, {start}},
                           &strings, stream));
    }
    return checkpoint_put(index, str_of("b"), NULL, &bools, stream);
}

static void seed_with(fuzz_seeds *seeds, str shard, str fields, unsigned kind, str part) {
    text input = {0};
    wire_put_string(&input, SHARD, shard);
    wire_put_string(&input, PART, str_of("4 3 1,2:-"));
    text_append(&input, fields.data, fields.size);
    if (kind) wire_put_string(&input, kind, part);
    fuzz_seed(seeds, text_str(&input));
    text_free(&input);
}

static void seed(fuzz_seeds *seeds) {
    mem_arena arena = {0};
    checkpoint_index index = {.arena = &arena, .shard_count = 1};
    file *f;
    str shard, none = {0};
    map rows = {0};
    fuzz_must(file_in_memory("shard", write_shard, &index, &f) ?: arena_adopt(&arena, f));
    fuzz_must(file_read_all(f, &arena, &shard));
    const str whole = index_as_file(&index);
    fuzz_must(table_read(whole, &arena, &rows));
    text fields = {0}, block = {0}, unused = {0}, handles = {0};
    for (size_t i = 0; i < rows.capacity; i++) {
        const str *value = rows.slots[i].value;
        if (!value) continue;
        wire_put_string(&fields, KEY, rows.slots[i].key);
        wire_put_string(&fields, VALUE, *value);
        put_row(&block, rows.slots[i].key, *value);
    }
    list_block(&unused, end_block(&block), &handles);
    char packed[1024];
    size_t size = sizeof packed - 1;
    FUZZ_ASSERT(snappy_compress(block.data, block.size - 1, packed, &size) == SNAPPY_OK);
    packed[size++] = 1;
    seed_with(seeds, shard, text_str(&fields), 0, none);
    seed_with(seeds, shard, text_str(&fields), HANDLES, end_block(&handles));
    seed_with(seeds, shard, none, BLOCK, text_str(&block));
    seed_with(seeds, shard, none, BLOCK, (str){packed, size});
    seed_with(seeds, shard, none, INDEX, whole);
    text_free(&fields), text_free(&block), text_free(&unused), text_free(&handles);
    arena_free(&arena);
}

const fuzz_target fuzz_checkpoint = {
    .name = "checkpoint",
    .seed = seed,
    .run = run,
    .mutate = fuzz_mutate_message,
    .words = "- : 0,0 -9223372036854775808 9223372036854775807",
    .max_size = 2048,
    .trials = 2000,
};
