/* Reading FlatBuffers. Every access is checked against the buffer. A reader remembers its first
 * error and reads zeros from then on, so code follows the schema and checks once, at the end. */
#pragma once

#include "base/str.h"

typedef struct {
    str bytes;
    /* Bytes of vectors that may still be visited. Tables can share a vector, so without this a
     * small file could stand for a huge one. */
    size_t allowance;
    tufa_status *error;
} flat_reader;

/* A scalar's width in bytes, and whether it has a sign. */
enum { FLAT_SIGNED = 16 };
typedef enum {
    FLAT_U8 = 1,
    FLAT_U16 = 2,
    FLAT_U32 = 4,
    FLAT_U64 = 8,
    FLAT_I8 = FLAT_SIGNED | 1,
    FLAT_I32 = FLAT_SIGNED | 4,
    FLAT_I64 = FLAT_SIGNED | 8,
    FLAT_F32 = FLAT_U32,
    FLAT_TABLE = FLAT_U32,
} flat_type;

/* An absent table has no fields, and an absent vector no items. `at` is then 0. */
typedef struct {
    flat_reader *reader;
    size_t at, vtable;
    int field_count;
} flat_table;

typedef struct {
    flat_reader *reader;
    size_t at, count; /* `at` is the position of the first item */
    flat_type type;
} flat_vector;

flat_reader flat_reader_over(str bytes);

/* Hands over the first error, or NULL. */
tufa_status *flat_finish(flat_reader *r);

/* Records that the buffer is damaged at a position. */
void flat_fail(flat_reader *r, size_t at, const char *problem);

/* Takes from the allowance, for bytes that were not reached as a vector. */
void flat_spend(flat_reader *r, size_t at, size_t size);

/* A range of the buffer, or a little-endian number in it. */
str flat_range(flat_reader *r, size_t at, size_t size);
int64_t flat_read(flat_reader *r, size_t at, flat_type type);
float flat_read_float(flat_reader *r, size_t at);

flat_table flat_root(flat_reader *r);

/* Fields are named by their number in the schema. */
bool flat_has(flat_table t, int field);
int64_t flat_int(flat_table t, int field, flat_type type, int64_t fallback);
float flat_float(flat_table t, int field);
flat_table flat_child(flat_table t, int field);
flat_vector flat_items(flat_table t, int field, flat_type type);
str flat_string(flat_table t, int field);

/* True if the table sets this field or a later one, as a newer schema's writer may. */
bool flat_has_from(flat_table t, int field);

int64_t flat_int_at(flat_vector v, size_t index);
float flat_float_at(flat_vector v, size_t index);
flat_table flat_child_at(flat_vector v, size_t index);
