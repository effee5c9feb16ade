/* Between results.c and its formats. */
#pragma once

#include "data/output.h"
#include "data/results/results.h"

void results_put_header(results_format format, const result_columns *columns, text *out);
void results_put_rows(results_format format, const result_columns *columns, int64_t rows,
                      text *out);

/* numpy's files state their length first, so each column waits in a scratch file. */
typedef struct {
    FILE *file;
    size_t widest; /* of strings */
} results_spool;

void results_pack(const result_column *column, int64_t rows, text *out);
void results_spool_add(results_spool *spool, const result_column *column, str packed);
tufa_status *results_write_arrays(const output_file *f, const result_columns *columns,
                                  results_spool *spools, int64_t rows);
