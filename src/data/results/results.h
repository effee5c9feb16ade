/* Results, a row for each row of input, as CSV, JSON Lines or numpy's files.
 *
 * Any threads encode rows into chunks; one at a time appends them, in order. Memory does not grow
 * with their number, and a file appears whole or not at all. */
#pragma once

#include "base/list.h"
#include "base/text.h"
#include "tensor/tensor.h"

typedef enum {
    RESULTS_UNKNOWN,
    RESULTS_CSV,
    RESULTS_TSV,
    RESULTS_JSONL,
    RESULTS_NPZ
} results_format;

/* By a file's extension. RESULTS_NPZ also stands for a .npy file. */
results_format results_format_of(const char *path);

typedef struct {
    const char *name;
    tufa_dtype dtype;
    tensor_shape shape; /* of one row */
    const void *data;
    bool is_shared; /* it has one row, which stands for all */
    bool is_json; /* its strings are JSON values */
    const str *labels; /* for the elements of a row, in place of their numbers; or NULL */
} result_column;

typedef LIST(result_column) result_columns;

/* `result_chunk c = {0}` is empty. */
typedef struct {
    mem_arena arena;
    result_columns layout; /* those of its first rows, with data only if that is shared */
    text *parts; /* one; or for numpy, one for each column */
    size_t part_count;
    int64_t rows;
} result_chunk;

tufa_status *results_encode(results_format format, const result_columns *columns, int64_t rows,
                            result_chunk *chunk);

/* Leaves it empty and ready for use. */
void results_free_chunk(result_chunk *chunk);

typedef struct results_writer results_writer;

/* A NULL path is standard output. The caller closes *out, even on failure. */
tufa_status *results_open(const char *path, results_format format, results_writer **out);
tufa_status *results_append(results_writer *w, const result_chunk *chunk);
tufa_status *results_commit(results_writer *w);
void results_close(results_writer *w);
