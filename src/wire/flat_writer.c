#include "wire/flat_writer.h"

static size_t width_of(flat_type type) { return type & ~FLAT_SIGNED; }

static void put(flat_writer *w, uint64_t bits, size_t width) {
    text_append(&w->bytes, &bits, width);
}

/* Pads until what follows a prefix of this size is aligned. */
static void align(flat_writer *w, size_t alignment, size_t prefix) {
    put(w, 0, -(w->bytes.size + prefix) % alignment);
}

void flat_set_int(flat_record *r, int field, flat_type type, int64_t value, int64_t fallback) {
    r->widths[field] = value == fallback ? 0 : (uint8_t)width_of(type);
    r->bits[field] = (uint64_t)value;
}

void flat_set_float(flat_record *r, int field, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    flat_set_int(r, field, FLAT_F32, bits, 0);
}

flat_slot flat_writer_start(flat_writer *w, const char *identifier) {
    *w = (flat_writer){0};
    put(w, 0, 4);
    text_append(&w->bytes, identifier, 4);
    return 0;
}

void flat_writer_free(flat_writer *w) {
    text_free(&w->bytes);
    arena_free(&w->arena);
}

void flat_link(flat_writer *w, flat_slot slot, size_t position) {
    uint32_t distance = (uint32_t)(position - slot);
    if (!w->bytes.failed) memcpy(w->bytes.data + slot, &distance, sizeof distance);
}

/* Tables of one layout share a vtable. */
static size_t place_vtable(flat_writer *w, const uint16_t *vtable) {
    str key = {(const char *)vtable, vtable[0]};
    const size_t *known = map_get(&w->vtables, key);
    if (known) return *known;
    align(w, 2, 0);
    size_t at = w->bytes.size, *kept = arena_copy(&w->arena, &at, sizeof at);
    text_append(&w->bytes, key.data, key.size);
    key.data = arena_copy(&w->arena, key.data, key.size);
    tufa_status *error =
        kept && key.data ? map_put(&w->vtables, &w->arena, key, kept) : status_no_memory();
    w->bytes.failed |= error != NULL;
    tufa_status_free(error);
    return at;
}

/* The widest fields come first, so that none needs padding. */
void flat_write_table(flat_writer *w, flat_slot slot, flat_record *r) {
    uint16_t vtable[2 + FLAT_MOST_FIELDS] = {4, 4};
    uint8_t fields[8 * FLAT_MOST_FIELDS];
    size_t alignment = 4;
    for (uint8_t width = 8; width; width /= 2)
        for (int f = 0; f < FLAT_MOST_FIELDS; f++) {
            if (r->widths[f] != width) continue;
            memcpy(fields + vtable[1] - 4, &r->bits[f], width);
            vtable[0] = (uint16_t)int_max(vtable[0], 2 * (f + 3));
            vtable[2 + f] = vtable[1];
            vtable[1] += width;
            if (width > alignment) alignment = width;
        }
    size_t vtable_at = place_vtable(w, vtable);
    align(w, alignment, 4);
    size_t at = w->bytes.size;
    flat_link(w, slot, at);
    put(w, at - vtable_at, 4);
    text_append(&w->bytes, fields, vtable[1] - 4u);
    for (int f = 0; f < FLAT_MOST_FIELDS; f++) r->slots[f] = at + vtable[2 + f];
}

static void start_vector(flat_writer *w, flat_slot slot, size_t width, size_t count) {
    align(w, width > 4 ? width : 4, 4);
    flat_link(w, slot, w->bytes.size);
    put(w, count, 4);
}

void flat_write_string(flat_writer *w, flat_slot slot, str s) {
    start_vector(w, slot, 1, s.size);
    text_append(&w->bytes, s.data, s.size);
    put(w, 0, 1);
}

void flat_write_ints(flat_writer *w, flat_slot slot, flat_type type, const int64_t *items,
                     int64_t count) {
    start_vector(w, slot, width_of(type), (size_t)count);
    for (int64_t i = 0; i < count; i++) put(w, (uint64_t)items[i], width_of(type));
}

void flat_write_floats(flat_writer *w, flat_slot slot, const float *items, int64_t count) {
    start_vector(w, slot, sizeof *items, (size_t)count);
    text_append(&w->bytes, items, (size_t)count * sizeof *items);
}

flat_slot flat_write_slots(flat_writer *w, flat_slot slot, size_t count) {
    start_vector(w, slot, 4, count);
    flat_slot first = w->bytes.size;
    for (size_t i = 0; i < count; i++) put(w, 0, 4);
    return first;
}
