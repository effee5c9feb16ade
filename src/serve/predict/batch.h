/* One batch: joining its requests' rows, running them, and dealing out the results. */
#pragma once

#include "serve/predict/batcher.h"

typedef struct batch {
    work work;
    batcher *owner;
    struct piece *first, *last;
    int64_t rows;
    struct batch *next; /* that waits in the batcher */
} batch;

/* The rows of a request that are in one batch. */
typedef struct piece {
    ticket *ticket;
    int64_t first, count;
    struct piece *next; /* in the batch */
    batch room; /* for one that this piece begins */

    run_outcome *outcome; /* NULL if the batch failed */
    int64_t place; /* of its first row there */
} piece;

static inline task *ticket_task(const ticket *t) { return t->query->tasks.items; }

/* For a batch that nothing can join any more. Each ticket is done when its last piece is. */
void batch_run(const batch *b);
