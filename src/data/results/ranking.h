/* A classifier's scores as class names: every one of them, or the best few of each row. */
#pragma once

#include "data/results/results.h"

typedef struct {
    int64_t top; /* 0 to keep every score */
    LIST(str) labels;
    const char *labels_path;
} ranking;

/* From a file with a name on each line. */
tufa_status *ranking_read_labels(const char *path, mem_arena *arena, ranking *out);

/* Copies the columns. With `top`, a vector of scores becomes label_1, score_1, label_2 and so on; a
 * label comes from the file, or from a vector of strings beside the scores, or is the index.
 * Without, scores are given the labels. */
tufa_status *ranking_apply(const ranking *r, const result_columns *columns, int64_t rows,
                           mem_arena *arena, result_columns *out);
