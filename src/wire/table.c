#include "wire/table.h"

#include <snappy-c.h>

#include "base/crc32c.h"
#include "base/sort.h"
#include "wire/encode.h"

#define TABLE_MAGIC UINT64_C(0xdb4775248b80fb57)

enum {
    FOOTER_SIZE = 48,
    UNCOMPRESSED = 0,
    SNAPPY = 1,
};

/* ---- Reading ---- */

typedef struct {
    str contents;
    mem_arena *arena;
    size_t consumed; /* blocks come in order, so that none is read twice */
    map *entries;
} table;

typedef tufa_status *entry_visitor(table *t, str key, str value);

static tufa_status *uncompress(str *block, mem_arena *arena) {
    size_t size;
    char *plain;
    if (snappy_uncompressed_length(block->data, block->size, &size) == SNAPPY_OK &&
        size / LIMIT_INDEX_GROWTH <= block->size) {
        TRY_NEW(plain, arena, size);
        snappy_status outcome = snappy_uncompress(block->data, block->size, plain, &size);
        *block = (str){plain, size};
        if (outcome == SNAPPY_OK) return NULL;
    }
    return status_corrupt("a compressed block is corrupt");
}

/* A handle is an offset and a size. After the block come its kind, and a checksum of both. */
static tufa_status *read_block(table *t, bytes_reader *handle, str *block) {
    uint64_t offset, size, kind, checksum;
    TRY(bytes_varint(handle, &offset));
    TRY(bytes_varint(handle, &size));
    bytes_reader r = bytes_over(t->contents);
    TRY(bytes_take(&r, offset, block));
    if (offset < t->consumed) return bytes_fail(&r, "blocks overlap");
    TRY(bytes_take(&r, size, block));
    TRY(bytes_fixed(&r, 1, &kind));
    TRY(bytes_fixed(&r, 4, &checksum));
    t->consumed = r.pos;
    if (checksum != crc32c_mask(crc32c_extend(0, block->data, size + 1)))
        return bytes_fail(&r, "the checksum does not match: the file is corrupt");
    if (kind == SNAPPY) return uncompress(block, t->arena);
    return kind == UNCOMPRESSED ? NULL : bytes_fail(&r, "unknown compression %" PRIu64, kind);
}

/* A block ends with the offsets of its restart points, and their count. */
static tufa_status *drop_restarts(str block, bytes_reader *entries) {
    uint64_t count;
    bytes_reader tail = bytes_over(block);
    tail.pos = block.size < 4 ? 0 : block.size - 4;
    TRY(bytes_fixed(&tail, 4, &count));
    if (count >= block.size / 4) return status_corrupt("a block has too many restart points");
    *entries = bytes_over(str_slice(block, 0, block.size - 4 * (count + 1)));
    return NULL;
}

static tufa_status *visit_block(table *t, str block, entry_visitor *visit) {
    bytes_reader r = {0};
    TRY(drop_restarts(block, &r));
    str key = {0}, suffix, value;
    for (size_t key_bytes = 0; bytes_left(&r); key_bytes += key.size) {
        uint64_t shared, suffix_size, value_size;
        TRY(bytes_varint(&r, &shared));
        TRY(bytes_varint(&r, &suffix_size));
        TRY(bytes_varint(&r, &value_size));
        TRY(bytes_take(&r, suffix_size, &suffix));
        TRY(bytes_take(&r, value_size, &value));
        if (shared > key.size || key_bytes / LIMIT_INDEX_GROWTH > block.size)
            return status_corrupt("a key shares too much with the one before");
        char *joined;
        TRY_NEW(joined, t->arena, shared + suffix.size);
        mem_copy(joined, key.data, shared);
        mem_copy(joined + shared, suffix.data, suffix.size);
        key = (str){joined, shared + suffix.size};
        TRY(visit(t, key, value));
    }
    return NULL;
}

static tufa_status *add_entry(table *t, str key, str value) {
    str *kept;
    TRY_NEW(kept, t->arena, 1);
    *kept = value;
    return map_put(t->entries, t->arena, key, kept);
}

static tufa_status *add_block(table *t, str key, str value) {
    (void)key;
    bytes_reader handle = bytes_over(value);
    str block;
    TRY(read_block(t, &handle, &block));
    return visit_block(t, block, add_entry);
}

/* The footer holds the handles of a block that is not used and of the index, and the magic. */
tufa_status *table_read(str contents, mem_arena *arena, map *out) {
    bytes_reader footer = bytes_over(contents), tail = footer;
    uint64_t magic = 0, unused;
    if (contents.size >= FOOTER_SIZE) {
        footer.pos = contents.size - FOOTER_SIZE;
        tail.pos = contents.size - sizeof magic;
        TRY(bytes_fixed(&tail, sizeof magic, &magic));
    }
    if (magic != TABLE_MAGIC)
        return status_corrupt("the file is cut short, or is not a checkpoint's index");
    table t = {contents, arena, 0, out};
    str index;
    TRY(bytes_varint(&footer, &unused));
    TRY(bytes_varint(&footer, &unused));
    TRY(read_block(&t, &footer, &index));
    t.consumed = 0;
    return visit_block(&t, index, add_block);
}

/* ---- Writing ---- */

static void put_fixed(text *out, uint64_t value, size_t size) { text_append(out, &value, size); }

/* Every row is a restart point, so keys share nothing. Appends the block's handle to `handle`. */
static tufa_status *put_block(text *out, const table_row *rows, const int64_t *order, size_t count,
                              mem_arena *scratch, text *handle) {
    size_t start = out->size, restart_count = count ? count : 1;
    uint32_t *restarts;
    TRY_NEW(restarts, scratch, restart_count);
    for (size_t i = 0; i < count; i++) {
        const table_row *row = &rows[order[i]];
        REQUIRE(out->size - start < INT32_MAX, "the index is too large");
        restarts[i] = (uint32_t)(out->size - start);
        wire_put_varint(out, 0);
        wire_put_varint(out, row->key.size);
        wire_put_varint(out, row->value.size);
        text_append(out, row->key.data, row->key.size);
        text_append(out, row->value.data, row->value.size);
    }
    text_append(out, restarts, restart_count * sizeof *restarts);
    put_fixed(out, restart_count, 4);
    wire_put_varint(handle, start);
    wire_put_varint(handle, out->size - start);
    put_fixed(out, UNCOMPRESSED, 1);
    TRY(text_status(out));
    put_fixed(out, crc32c_mask(crc32c_extend(0, out->data + start, out->size - start)), 4);
    return text_status(handle);
}

static bool row_precedes(const void *context, int64_t a, int64_t b) {
    const table_row *rows = context;
    return str_compare(rows[a].key, rows[b].key) < 0;
}

/* One block has all the rows, and the index finds it by its last key. */
static tufa_status *put_table(const table_row *rows, size_t count, mem_arena *scratch, text *handle,
                              text *footer, text *out) {
    int64_t *order;
    TRY(sort_order((int64_t)count, row_precedes, rows, scratch, &order));
    TRY(put_block(out, rows, order, count, scratch, handle));
    TRY(put_block(out, NULL, NULL, 0, scratch, footer));
    table_row index = {count ? rows[order[count - 1]].key : str_of(""), text_str(handle)};
    TRY(put_block(out, &index, &(int64_t){0}, 1, scratch, footer));
    text_append(out, footer->data, footer->size);
    for (size_t i = footer->size; i < FOOTER_SIZE - sizeof TABLE_MAGIC; i++) put_fixed(out, 0, 1);
    put_fixed(out, TABLE_MAGIC, sizeof TABLE_MAGIC);
    return text_status(out);
}

tufa_status *table_write(const table_row *rows, size_t count, mem_arena *scratch, text *out) {
    text handle = {0}, footer = {0};
    tufa_status *error = put_table(rows, count, scratch, &handle, &footer, out);
    text_free(&handle);
    text_free(&footer);
    return error;
}
