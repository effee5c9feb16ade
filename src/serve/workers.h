/* Threads that take work from a queue, in the order in which it falls due. They start as they are
 * needed, and the one that rested least goes first, so a light load stays on a warm one. */
#pragma once

#include "base/status.h"

/* It is the caller's memory, which is not touched once `run` has begun. */
typedef struct work {
    void (*run)(struct work *self);
    int64_t due; /* by clock_now */
    struct work *next;
} work;

typedef struct workers workers;

tufa_status *workers_new(int most_threads, workers **out);

/* Does what is still queued first. It may be NULL. */
void workers_free(workers *w);

/* Queues work for now, unless so many wait already or one of them has waited too long. */
tufa_status *workers_offer(workers *w, work *item, int most_waiting);

/* Queues work for its `due`, whatever waits. */
void workers_add(workers *w, work *item);

/* Makes work due now, if it is still queued. */
void workers_hasten(workers *w, work *item);
