/* Times the ops and steps of runs, one run at a time. A run without one pays a test for NULL. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "base/map.h"
#include "ir/ir.h"

/* An op, or a step of a plan. Its strings are the profiler's own. */
typedef struct {
    const char *node, *op, *kernel;
    const void *address; /* of the op, which may have gone since */
    tensor_shape shape; /* of its first result, when it last ran */
    /* Since profiler_start_run. Time spent in the sites that it holds is theirs. */
    int64_t calls, ns;
    double flops;
    size_t index; /* in order of first use */
} profiler_site;

typedef struct {
    const profiler_site *site;
    pthread_t thread;
    int64_t start, end; /* on clock_now */
    bool is_task; /* one thread's part of a call */
} profiler_event;

typedef struct profiler {
    mem_arena arena;
    map by_identity;
    LIST(profiler_site *) sites;
    pthread_t caller;
    int64_t counted_ns; /* of the calls that have ended */

    /* Room for a trace, or none. The count goes on past the capacity. */
    profiler_event *events;
    size_t event_capacity;
    atomic_size_t event_count;
} profiler;

typedef struct {
    const void *identity; /* the address of the op or the step */
    const ir_op *op;
    const char *kernel;
} profiler_subject;

/* A call in progress. Calls nest, and are made by the thread that started the run. */
typedef struct {
    profiler_site *site;
    int64_t entered, start, counted_before;
} profiler_call;

void profiler_start_run(profiler *p);
tufa_status *profiler_begin(profiler *p, profiler_subject subject, profiler_call *out);
void profiler_end(profiler *p, const profiler_call *call, const tensor_shape *shape, double flops);

/* Notes that this thread has worked for the call since `start`. Any thread may. */
void profiler_task_done(profiler *p, const profiler_call *call, int64_t start);
