/* Which of a sheet's columns give each field its values, and the reading of those from a record. */
#pragma once

#include "data/rows/sheet.h"

typedef struct binding {
    LIST(int64_t) columns; /* none for an optional field that the sheet lacks */
    bool is_by_position;
    struct binding *features; /* NULL unless records are encoded as tf.Example */
} binding;

typedef LIST(const char *) name_list;

typedef struct {
    field *fields;
    size_t count;
    const field *only_input; /* or NULL */
    bool is_named; /* the user gave this file to that input, whatever its columns are called */
    str first_record;
    name_list
        *order; /* of the columns that an earlier sheet gave by position; or set by this one */
} binding_request;

/* Gives a binding for each field. It may add columns to a sheet that takes any name. */
tufa_status *columns_bind(sheet *s, const binding_request *request, mem_arena *arena,
                          binding **out);

/* One thread's room for reading. `row_scratch s = {0}` is empty. */
typedef struct {
    mem_arena arena; /* which holds strings for as long as their values are in use */
    sheet_cells cells;
    field_values feature;
    text example;
} row_scratch;

void row_scratch_free(row_scratch *scratch);

typedef struct {
    const sheet *sheet;
    const cell *cells;
    bool keeps_json; /* kept cells are read as JSON values */
    row_scratch *scratch;
} row_cells;

/* Appends the field's values for one row. */
tufa_status *columns_read(const row_cells *row, const field *f, const binding *b,
                          field_values *out);
