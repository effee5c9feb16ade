/* Between dataset.c and its two kinds of row. */
#pragma once

#include <stdatomic.h>

#include "data/rows/dataset.h"

typedef struct dataset_table {
    sheet sheet;
    binding *bindings; /* for each field */
} dataset_table;

struct dataset {
    mem_arena arena;
    const dataset_options *options;
    field_list fields;
    field *only_input; /* that must be given; or NULL */
    data_kind kind; /* unknown for tables, each of which has its own */
    path_list paths;
    size_t opened;
    sheet_cursor cursor; /* in the last file that was opened, if that is still open */
    const char *_Atomic warnings[4]; /* that were told; there are fewer kinds than that */

    const dataset_table *table; /* NULL until one has rows */
    name_list column_order;

    media_plan media;
};

PRINTF_LIKE(2) void dataset_tell(const dataset *d, const char *format, ...);

/* `warning` is a literal. Only the first of each is told. */
void dataset_warn(dataset *d, const dataset_row *row, const char *warning);

tufa_status *dataset_add_string(dataset *d, field_role role, const char *name);

/* Makes a table of the open stream. One with no rows is left at its end. */
tufa_status *dataset_open_table(dataset *d, const char *path);
tufa_status *dataset_decode_record(dataset *d, const dataset_row *row, row_scratch *scratch,
                                   field_values *values);

tufa_status *dataset_open_files(dataset *d);
tufa_status *dataset_decode_file(dataset *d, const dataset_row *row, row_scratch *scratch,
                                 field_values *values);
