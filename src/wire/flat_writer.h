/* Writing FlatBuffers from front to back. An object is written into a slot: the place of the offset
 * that leads to it, in a parent that is already written. A writer remembers a failed allocation, so
 * code follows the schema and checks once. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "wire/flatbuffer.h"

enum { FLAT_MOST_FIELDS = 16 };

typedef struct {
    text bytes;
    mem_arena arena;
    map vtables;
} flat_writer;

typedef size_t flat_slot;

/* A table's fields, by their number in the schema. `flat_record r = {0}` has none. */
typedef struct {
    uint8_t widths[FLAT_MOST_FIELDS];
    uint64_t bits[FLAT_MOST_FIELDS];
    flat_slot slots[FLAT_MOST_FIELDS]; /* set by flat_write_table */
} flat_record;

/* A number that equals the schema's default is left out. */
void flat_set_int(flat_record *r, int field, flat_type type, int64_t value, int64_t fallback);
void flat_set_float(flat_record *r, int field, float value);

/* For a table, vector or string, which must then be written into its slot. */
static inline void flat_reserve(flat_record *r, int field) { r->widths[field] = FLAT_TABLE; }

/* Starts the buffer with its four-letter identifier, and gives the root table's slot. */
flat_slot flat_writer_start(flat_writer *w, const char *identifier);
void flat_writer_free(flat_writer *w);

void flat_write_table(flat_writer *w, flat_slot slot, flat_record *r);
void flat_write_string(flat_writer *w, flat_slot slot, str s);
void flat_write_ints(flat_writer *w, flat_slot slot, flat_type type, const int64_t *items,
                     int64_t count);
void flat_write_floats(flat_writer *w, flat_slot slot, const float *items, int64_t count);

/* A vector of tables. It gives the first slot, from which flat_slot_at finds the others. */
flat_slot flat_write_slots(flat_writer *w, flat_slot slot, size_t count);
static inline flat_slot flat_slot_at(flat_slot first, size_t index) { return first + 4 * index; }

/* Points a slot at an object that the caller will put at this position, after the writer's bytes.
 */
void flat_link(flat_writer *w, flat_slot slot, size_t position);
