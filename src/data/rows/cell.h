/* One cell of a table, whatever its format, and the values that it stands for. */
#pragma once

#include "data/rows/field.h"
#include "data/rows/number.h"

typedef struct {
    enum {
        CELL_ABSENT,
        CELL_TEXT, /* of CSV, or a JSON string */
        CELL_JSON, /* any other JSON value, as it is written */
        CELL_FEATURE, /* of a tf.Example */
    } kind;
    str text;
} cell;

typedef struct {
    const field *field;
    decimal_mark mark;
    mem_arena *arena; /* for strings that cannot be borrowed from the cell */
    field_values *out;
} cell_reader;

/* `written` is one whole value. */
tufa_status *cell_of_json(str written, mem_arena *arena, cell *out);

/* Whether the cell has no value of this dtype. Text is always a string, even "NA". */
bool cell_is_missing(const cell *c, tufa_dtype dtype);

/* Appends one value, or those of a list, which text may also write as JSON; and gives their shape.
 * A missing one is the field's fill, or else the empty string, or else an error. */
tufa_status *cell_read(const cell_reader *r, const cell *c, tensor_shape *shape);

/* The same for nearly every cell, which is a plain number. False for any other. */
static inline bool cell_read_plain(const cell_reader *r, const cell *c) {
    field_values *out = r->out;
    if (c->kind == CELL_FEATURE || out->capacity - out->size <= sizeof(double)) return false;
    size_t size = number_read_plain(c->text, c->kind == CELL_JSON ? MARK_POINT : r->mark,
                                    r->field->dtype, out->data + out->size);
    out->size += size;
    return size;
}

/* The cell as one string: as a table shows it, or as a JSON value. */
tufa_status *cell_as_string(const cell *c, bool as_json, mem_arena *arena, str *out);
