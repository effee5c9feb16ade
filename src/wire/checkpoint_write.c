#include "wire/checkpoint_write.h"

#include "base/crc32c.h"
#include "wire/encode.h"
#include "wire/table.h"
#include "wire/tensor_proto.h"

/* Moves the text into the arena. */
static tufa_status *keep(mem_arena *arena, text *built, str *out) {
    *out = (str){built->failed ? NULL : arena_copy(arena, built->data, built->size), built->size};
    text_free(built);
    TRY_ALLOC(out->data);
    return NULL;
}

/* ---- Entries ---- */

static tufa_status *new_entry(mem_arena *arena, tufa_dtype dtype, const tensor_shape *shape,
                              Tf__BundleEntry **out) {
    TRY(wire_new(&tf__bundle_entry__descriptor, arena, out));
    (*out)->dtype = (Tf__DataType)dtype;
    return wire_shape_proto(shape->dims, shape->rank, arena, &(*out)->shape);
}

/* A key may come twice only to list more slices of the same tensor. */
static tufa_status *add_entry(checkpoint_index *index, str key, Tf__BundleEntry *entry) {
    Tf__BundleEntry *had = map_get(&index->entries, key);
    if (!had) return map_put(&index->entries, index->arena, key, entry);
    REQUIRE(had->n_slices && entry->n_slices, "it is saved twice");
    tensor_shape first, second;
    TRY(wire_shape(had->shape, &first));
    TRY(wire_shape(entry->shape, &second));
    REQUIRE(had->dtype == entry->dtype && shape_same(&first, &second),
            "its slices disagree about its dtype or shape");
    Tf__Slice **slices;
    TRY_NEW(slices, index->arena, had->n_slices + entry->n_slices);
    memcpy(slices, had->slices, had->n_slices * sizeof *slices);
    memcpy(slices + had->n_slices, entry->slices, entry->n_slices * sizeof *slices);
    had->slices = slices;
    had->n_slices += entry->n_slices;
    return NULL;
}

static tufa_status *new_slice(mem_arena *arena, const checkpoint_part *part, Tf__Slice **out) {
    TRY(wire_new(&tf__slice__descriptor, arena, out));
    Tf__Slice *slice = *out;
    TRY_NEW(slice->extent, arena, slice->n_extent = (size_t)part->whole.rank);
    for (int i = 0; i < part->whole.rank; i++) {
        TRY(wire_new(&tf__extent__descriptor, arena, &slice->extent[i]));
        if (part->size.dims[i] == part->whole.dims[i]) continue;
        slice->extent[i]->start = part->start[i];
        slice->extent[i]->has_case = TF__EXTENT__HAS_LENGTH;
        slice->extent[i]->length = part->size.dims[i];
    }
    return NULL;
}

/* Lists the slice in the whole tensor's entry, and changes *key to the slice's own. */
static tufa_status *add_slice(checkpoint_index *index, tufa_dtype dtype,
                              const checkpoint_part *part, str *key) {
    Tf__BundleEntry *whole;
    TRY(new_entry(index->arena, dtype, &part->whole, &whole));
    TRY_NEW(whole->slices, index->arena, whole->n_slices = 1);
    TRY(new_slice(index->arena, part, whole->slices));
    TRY(add_entry(index, *key, whole));
    text built = {0};
    checkpoint_slice_key(&built, *key, *whole->slices);
    return keep(index->arena, &built, key);
}

/* ---- Shards ---- */

static void put_bytes(FILE *shard, const void *data, size_t size, Tf__BundleEntry *entry) {
    if (!size) return;
    fwrite(data, 1, size, shard);
    entry->crc32c = crc32c_extend(entry->crc32c, data, size);
    entry->size += (int64_t)size;
}

/* The lengths as varints, their checksum, and the strings. Checksums see fixed-size lengths. */
static tufa_status *put_strings(FILE *shard, const tensor *t, Tf__BundleEntry *entry) {
    const str *strings = t->data;
    text lengths = {0};
    uint32_t crc = 0;
    for (int64_t i = 0; i < t->count; i++) {
        uint64_t size = strings[i].size;
        wire_put_varint(&lengths, size);
        crc = crc32c_extend(crc, &size, size <= UINT32_MAX ? 4 : 8);
    }
    tufa_status *error = text_status(&lengths);
    put_bytes(shard, lengths.data, lengths.size, entry);
    text_free(&lengths);
    entry->crc32c = crc;
    put_bytes(shard, &(uint32_t){crc32c_mask(crc)}, sizeof crc, entry);
    for (int64_t i = 0; i < t->count; i++)
        put_bytes(shard, strings[i].data, strings[i].size, entry);
    return error;
}

tufa_status *checkpoint_put(checkpoint_index *index, str key, const checkpoint_part *part,
                            const tensor *t, FILE *shard) {
    REQUIRE(key.size, "its name is empty"); /* as the header's is */
    if (dtype_in(t->dtype, DTYPES_OBJECT))
        return status_unimplemented("saving a %s is not supported", dtype_name(t->dtype));
    if (part) {
        REQUIRE(shape_is_static(&part->whole) && checkpoint_part_fits(part) &&
                    shape_same(&part->size, &t->shape),
                "its shape %s does not suit its slice", SHAPE_TEXT(&t->shape));
        TRY(shape_check(&part->whole));
        if (!shape_same(&part->size, &part->whole)) TRY(add_slice(index, t->dtype, part, &key));
    }
    Tf__BundleEntry *entry;
    TRY(new_entry(index->arena, t->dtype, &t->shape, &entry));
    TRY(add_entry(index, key, entry));
    if (t->dtype == TUFA_STRING) TRY(put_strings(shard, t, entry));
    else put_bytes(shard, t->data, tensor_bytes(t), entry);
    entry->crc32c = crc32c_mask(entry->crc32c);
    entry->shard_id = index->shard_count - 1;
    entry->offset = index->offset;
    index->offset += entry->size;
    return NULL;
}

/* ---- The index ---- */

static tufa_status *merge_entry(checkpoint_index *index, str key, str encoded, int shard_count) {
    Tf__BundleEntry *entry;
    TRY(wire_decode(wire_over(&tf__bundle_entry__descriptor, encoded), index->arena, &entry));
    if (entry->shard_id < 0 || entry->shard_id >= shard_count)
        return status_corrupt("it names a shard that does not exist");
    entry->shard_id += index->shard_count;
    return add_entry(index, key, entry);
}

tufa_status *checkpoint_merge(checkpoint_index *index, str contents) {
    map rows = {0};
    Tf__BundleHeader *header;
    TRY(table_read(contents, index->arena, &rows));
    const str *encoded = map_get(&rows, str_of(""));
    if (!encoded) return status_corrupt("it has no header");
    TRY(wire_decode(wire_over(&tf__bundle_header__descriptor, *encoded), index->arena, &header));
    if (header->endianness) return status_unimplemented("it was written on a big-endian machine");
    if (header->num_shards < 0 || header->num_shards > INT32_MAX - index->shard_count)
        return status_corrupt("it claims %d shards", header->num_shards);
    for (const map_slot *row = rows.slots; row < rows.slots + rows.capacity; row++)
        if (row->key.size)
            TRY(merge_entry(index, row->key, *(const str *)row->value, header->num_shards),
                "tensor \"%.*s\"", STR_ARGS(row->key));
    index->shard_count += header->num_shards;
    return NULL;
}

static tufa_status *encode_row(mem_arena *arena, str key, const ProtobufCMessage *value,
                               table_row *out) {
    text encoded = {0};
    wire_put_message(&encoded, value);
    out->key = key;
    return keep(arena, &encoded, &out->value);
}

tufa_status *checkpoint_write_index(const checkpoint_index *index, FILE *stream) {
    const map *entries = &index->entries;
    Tf__BundleHeader header = TF__BUNDLE_HEADER__INIT;
    header.num_shards = index->shard_count;
    table_row *rows;
    size_t count = 1;
    TRY_NEW(rows, index->arena, entries->count + 1);
    TRY(encode_row(index->arena, str_of(""), &header.base, rows));
    for (size_t i = 0; i < entries->capacity; i++)
        if (entries->slots[i].value)
            TRY(encode_row(index->arena, entries->slots[i].key, entries->slots[i].value,
                           &rows[count++]));
    text table = {0};
    tufa_status *error = table_write(rows, count, index->arena, &table);
    if (!error) fwrite(table.data, 1, table.size, stream);
    text_free(&table);
    return error;
}
