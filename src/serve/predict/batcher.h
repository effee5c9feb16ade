/* Gathers the rows of requests to one runner into batches. It holds no thread of its own, and no
 * memory: a batch lives in the request that began it. */
#pragma once

#include "serve/predict/query.h"
#include "serve/workers.h"

typedef struct batcher batcher;

/* It lives in the runner's arena. */
tufa_status *batcher_new(runner *r, batcher **out);

/* In a batch that is run. */
static inline int64_t batcher_most_rows(const servable_batching *b) {
    return b->enable_large_batch_splitting && b->max_execution_batch_size
               ? b->max_execution_batch_size
               : b->max_batch_size;
}

/* A request's place in the batcher. */
typedef struct ticket {
    query *query; /* with one task, which has a runner */
    int64_t deadline;
    /* Called on one of the threads, once the task has its outputs or the error that it hands over.
     */
    void (*done)(struct ticket *self, tufa_status *error);

    /* The batcher's own. */
    struct piece *pieces;
    int64_t piece_count, rows, since;
    _Atomic int64_t unfinished;
} ticket;

/* If *is_taken, the ticket may be done before this returns. Otherwise the request is to be run on
 * its own: its runner does not batch, or it does not fit in a batch. It fails if the queue is full.
 */
tufa_status *batcher_submit(ticket *t, workers *threads, bool *is_taken);
