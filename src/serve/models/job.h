/* Slow work on a thread of its own. One thread starts, collects and frees a job; `job j = {0}` is
 * idle, and can be started again once it is collected. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/status.h"

typedef struct {
    tufa_status *(*work)(void *context);
    void (*announce)(void *context); /* on the job's thread, once it is done */
    void *context;
    /* The thread then stays until job_dismiss. glibc hands an ended thread's heap to the next one,
     * and what two versions allocate from one heap shares pages that neither can give back. */
    bool lingers;
} job_request;

typedef struct {
    job_request request;
    pthread_t thread;
    bool has_thread;
    sem_t dismissed;
    atomic_bool is_done;
    tufa_status *result;
} job;

tufa_status *job_start(job *j, job_request request);

static inline bool job_is_running(const job *j) {
    return j->has_thread && !atomic_load(&j->is_done);
}

/* For one that is done: hands over its result. */
tufa_status *job_collect(job *j);

/* Waits for its thread, if it has one, and drops any result. */
void job_dismiss(job *j);
