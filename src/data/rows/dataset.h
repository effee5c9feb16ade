/* Users' files as rows of values for a model's inputs: a table's records, or a file to a row.
 *
 * One thread at a time takes rows, which is quick; then any threads decode them. Memory does not
 * grow with a table's length. */
#pragma once

#include "data/rows/columns.h"
#include "data/rows/media.h"
#include "data/rows/paths.h"

typedef struct {
    data_kind kind; /* up to KIND_FILES; unknown to tell it from the files */
    bool is_named; /* the files are for the one input, whatever their columns are called */
    header_choice header;
    char delimiter;
    decimal_mark mark; /* MARK_POINT or MARK_COMMA, or else it is found */
    media_options media;

    path_list keep; /* columns to carry through, or "*" for all */
    bool keeps_json; /* as JSON values */
    bool names_files; /* a row that is a file gets a field for its path */
    bool names_records; /* and a table's row one for its line, if it keeps no column */

    /* Receives each choice that was made for the user, and warnings. Any thread may call it. */
    void (*tell)(const char *message);
} dataset_options;

typedef struct dataset dataset;

/* Opens the first file, and settles the shapes of the inputs' rows. It borrows the arguments. The
 * caller closes *out, even on failure. */
tufa_status *dataset_open(const path_list *paths, const field *inputs, size_t input_count,
                          const dataset_options *options, dataset **out);
void dataset_close(dataset *d);

/* The inputs, and then the strings that are carried through. */
typedef LIST(field) field_list;
const field_list *dataset_fields(const dataset *d);

bool dataset_has_file_rows(const dataset *d);

/* Those that are read, which files of another kind are not. */
const path_list *dataset_paths(const dataset *d);

typedef struct {
    const char *path;
    int64_t line; /* 0 if the row is a file */
    str record;
    const struct dataset_table *table;
} dataset_row;

/* out->path is NULL after the last. The record is kept in the arena. An error ends the rows. */
tufa_status *dataset_next(dataset *d, mem_arena *arena, dataset_row *out);

/* From 0 to 1; negative if it is not known. */
double dataset_progress(const dataset *d);

/* Appends to `values`, which has an item for each field; on failure, to some of them. Strings
 * borrow from the row and the scratch. The error does not say which row it is. */
tufa_status *dataset_decode(dataset *d, const dataset_row *row, row_scratch *scratch,
                            field_values *values);

/* Puts "FILE: line N" before an error. */
tufa_status *dataset_blame(const dataset_row *row, tufa_status *error);

/* The row as the file has it, if that is text. */
str dataset_row_text(const dataset_row *row);
