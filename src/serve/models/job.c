#include "serve/models/job.h"

#include <malloc.h>

static void return_spare_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void *run(void *context) {
    job *j = context;
    j->result = j->request.work(j->request.context);
    return_spare_memory();
    atomic_store(&j->is_done, true);
    j->request.announce(j->request.context);
    while (j->request.lingers && sem_wait(&j->dismissed)) continue;
    return NULL;
}

tufa_status *job_start(job *j, job_request request) {
    /* Where another malloc stands in, the first trim sets up glibc's, and must not race. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, return_spare_memory);
    j->request = request;
    atomic_store(&j->is_done, false);
    sem_init(&j->dismissed, 0, 0);
    const int error = pthread_create(&j->thread, NULL, run, j);
    j->has_thread = !error;
    return error ? status_wrap(status_from_errno(error), "starting a thread") : NULL;
}

tufa_status *job_collect(job *j) {
    tufa_status *result = j->result;
    j->result = NULL;
    if (!j->request.lingers) job_dismiss(j);
    return result;
}

void job_dismiss(job *j) {
    if (!j->has_thread) return;
    sem_post(&j->dismissed);
    pthread_join(j->thread, NULL);
    j->has_thread = false;
    tufa_status_free(j->result);
    j->result = NULL;
}
