#include "export/buffers.h"

#include "import/tflite/schema.h"

enum { ALIGNMENT = 16, SAMPLE_BYTES = 1024 };

struct export_buffer {
    str bytes;
    int64_t index;
    flat_slot slot;
    size_t position; /* of the length before the bytes */
    uint64_t sample;
    export_buffer *alike; /* the one before with the same sample */
};

/* A count, then the offset of each string and of the end, then the strings. */
static tufa_status *encode_strings(const tensor *value, mem_arena *arena, str *out) {
    const str *items = value->data;
    size_t size = 4 * ((size_t)value->count + 2), at = size;
    for (int64_t i = 0; i < value->count; i++) size += items[i].size;
    REQUIRE(size <= INT32_MAX, "a constant holds over 2 GiB of strings");
    char *bytes;
    TRY_NEW(bytes, arena, size);
    memcpy(bytes, &(int32_t){(int32_t)value->count}, 4);
    for (int64_t i = 0; i <= value->count; i++) {
        memcpy(bytes + 4 * (i + 1), &(int32_t){(int32_t)at}, 4);
        if (i == value->count) break;
        mem_copy(bytes + at, items[i].data, items[i].size);
        at += items[i].size;
    }
    *out = (str){bytes, size};
    return NULL;
}

/* Hashing the start tells nearly all weights apart, at no cost beside copying them. */
static uint64_t sample_of(str bytes) {
    return str_hash(str_slice(bytes, 0, (size_t)int_min((int64_t)bytes.size, SAMPLE_BYTES)),
                    bytes.size);
}

tufa_status *export_buffers_add(export_buffers *all, const tensor *value, int64_t *out) {
    str bytes = {value->data, tensor_bytes(value)};
    if (value->dtype == TUFA_STRING) TRY(encode_strings(value, &all->arena, &bytes));
    *out = 0;
    if (!bytes.size) return NULL;
    export_buffer *buffer;
    TRY_NEW(buffer, &all->arena, 1);
    *buffer = (export_buffer){bytes, (int64_t)all->items.count + 1, .sample = sample_of(bytes)};
    str key = {(const char *)&buffer->sample, sizeof buffer->sample};
    buffer->alike = map_get(&all->by_sample, key);
    for (const export_buffer *other = buffer->alike; other && !*out; other = other->alike)
        if (str_equal(other->bytes, bytes)) *out = other->index;
    if (*out) return NULL;
    *out = buffer->index;
    TRY(map_put(&all->by_sample, &all->arena, key, buffer));
    return LIST_PUSH(&all->arena, &all->items, buffer);
}

static tufa_status *lay_out(export_buffers *all, flat_writer *w, flat_slot slot) {
    flat_slot first = flat_write_slots(w, slot, all->items.count + 1);
    flat_write_table(w, first, &(flat_record){0});
    LIST_EACH(buffer, &all->items) {
        flat_record r = {0};
        flat_reserve(&r, BUFFER_DATA);
        flat_write_table(w, flat_slot_at(first, (size_t)(*buffer)->index), &r);
        (*buffer)->slot = r.slots[BUFFER_DATA];
    }
    size_t end = w->bytes.size;
    LIST_EACH(buffer, &all->items) {
        (*buffer)->position = (size_t)int_round_up((int64_t)end + 4, ALIGNMENT) - 4;
        flat_link(w, (*buffer)->slot, (*buffer)->position);
        end = (*buffer)->position + 4 + (*buffer)->bytes.size;
    }
    if (end > INT32_MAX)
        return status_new(TUFA_RESOURCE_EXHAUSTED,
                          "the file would take %zu MiB, and the limit is 2 GiB; try --quantize",
                          end >> 20);
    return text_status(&w->bytes);
}

tufa_status *export_buffers_finish(export_buffers *all, flat_writer *w, flat_slot slot,
                                   FILE *stream) {
    static const char padding[ALIGNMENT];
    TRY(lay_out(all, w, slot));
    size_t end = w->bytes.size;
    fwrite(w->bytes.data, 1, end, stream);
    LIST_EACH(buffer, &all->items) {
        str bytes = (*buffer)->bytes;
        fwrite(padding, 1, (*buffer)->position - end, stream);
        fwrite(&(uint32_t){(uint32_t)bytes.size}, 4, 1, stream);
        fwrite(bytes.data, 1, bytes.size, stream);
        end = (*buffer)->position + 4 + bytes.size;
    }
    return NULL;
}
