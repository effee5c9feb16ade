/* Decodes a batch's rows into the inputs of one run after another. */
#pragma once

#include "cli/batch.h"

/* A row that was skipped. */
typedef struct {
    tufa_status *error;
    const dataset_row *row;
} reject;

/* It starts with its first three fields. */
typedef struct {
    const feed *feed;
    batch_worker *worker;
    batch *batch;
    reject *rejects; /* for each row, if they are skipped */

    /* The run that is being gathered. */
    int64_t rows, first_row;
    size_t *sizes; /* of each field's values, up to the last whole row */
    tensor_shape *shapes; /* of each field's rows */
} gatherer;

tufa_status *gather_start(gatherer *g);

/* Decodes rows from *next on, for as long as they can share a run. */
tufa_status *gather_rows(gatherer *g, int64_t *next, int64_t end);

/* Appends that run's inputs, which last until the next is gathered. */
tufa_status *gather_inputs(gatherer *g, array_list *out);

/* With those that fill up a fixed batch. */
static inline int64_t gather_rows_fed(const gatherer *g) {
    return g->feed->is_fixed ? g->feed->run_rows : g->rows;
}

/* Running out of memory or time is no fault of a row. */
static inline bool gather_is_fault_of_row(const tufa_status *error) {
    return tufa_status_code(error) != TUFA_RESOURCE_EXHAUSTED && !status_is_halt(error);
}

/* Takes the error over. It notes it if bad rows are skipped, and otherwise gives it back with the
 * row's place. */
tufa_status *gather_refuse_row(gatherer *g, int64_t index, size_t source, tufa_status *error);
