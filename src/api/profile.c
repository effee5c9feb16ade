/* Runs an entry under a profiler, and gathers what each of its steps took. */
#include "plan/profile.h"

#include <stdlib.h>

#include "api/handles.h"
#include "api/tooling.h"
#include "ops/profiler.h"
#include "runtime/device.h"

enum { MOST_EVENTS = 1 << 20 };

typedef struct {
    int64_t *ns; /* for each run */
    int64_t calls;
    double flops;
} site_history;

typedef struct {
    const tooling_profile_request *request;
    profiler profiler;
    LIST(site_history) histories; /* by site */
} session;

static tufa_status *run_once(session *s) {
    const tooling_profile_request *r = s->request;
    tufa_result *result;
    profiler_start_run(&s->profiler);
    TRY(tufa_run(r->entry, r->inputs, r->input_count, &result));
    tufa_result_free(result);
    return NULL;
}

static tufa_status *remember_run(session *s, int64_t run) {
    mem_arena *arena = &s->profiler.arena;
    while (s->histories.count < s->profiler.sites.count) {
        site_history fresh = {0};
        TRY_NEW(fresh.ns, arena, s->request->runs);
        TRY(LIST_PUSH(arena, &s->histories, fresh));
    }
    for (size_t i = 0; i < s->histories.count; i++) {
        const profiler_site *site = s->profiler.sites.items[i];
        site_history *history = &s->histories.items[i];
        history->ns[run] = site->ns;
        history->calls += site->calls;
        history->flops += site->flops;
    }
    return NULL;
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static tufa_status *describe_site(const profiler_site *site, mem_arena *arena, tooling_step *out) {
    TRY_ALLOC(out->node = arena_strdup(arena, site->node));
    TRY_ALLOC(out->op = arena_strdup(arena, site->op));
    TRY_ALLOC(out->kernel = arena_strdup(arena, site->kernel));
    out->shape = site->shape, out->address = site->address;
    return NULL;
}

static tufa_status *describe_steps(session *s, mem_arena *arena, tooling_profile *out) {
    const int64_t runs = s->request->runs;
    for (size_t i = 0; i < s->profiler.sites.count; i++) {
        tooling_step step = {0};
        TRY(describe_site(s->profiler.sites.items[i], arena, &step));
        if (i < s->histories.count) { /* or only the traced run reached it */
            const site_history *history = &s->histories.items[i];
            int64_t *ns = history->ns;
            qsort(ns, (size_t)runs, sizeof *ns, ascending);
            step.calls = (double)history->calls / (double)runs;
            step.flops = history->flops / (double)runs;
            const int64_t middle_two = ns[(runs - 1) / 2] + ns[runs / 2];
            step.median_ms = (double)middle_two / 2e6;
            step.min_ms = (double)ns[0] / 1e6;
        }
        TRY(LIST_PUSH(arena, &out->steps, step));
    }
    return NULL;
}

/* Threads are numbered as they appear, after the caller's 0. */
static tufa_status *describe_events(profiler *p, mem_arena *arena, tooling_profile *out) {
    LIST(pthread_t) threads = {0};
    TRY(LIST_PUSH(&p->arena, &threads, p->caller));
    size_t count = atomic_load(&p->event_count);
    out->is_trace_cut = count > p->event_capacity;
    for (size_t i = 0; i < count && i < p->event_capacity; i++) {
        const profiler_event *e = &p->events[i];
        size_t thread = 0;
        while (thread < threads.count && !pthread_equal(threads.items[thread], e->thread)) thread++;
        if (thread == threads.count) TRY(LIST_PUSH(&p->arena, &threads, e->thread));
        TRY(LIST_PUSH(arena, &out->events,
                      (tooling_event){e->site->index, (int)thread, e->is_task, e->start, e->end}));
    }
    return NULL;
}

static tufa_status *observe(session *s, mem_arena *arena, tooling_profile *out) {
    for (int64_t run = 0; run < s->request->runs; run++) {
        TRY(run_once(s));
        TRY(remember_run(s, run));
    }
    if (s->request->wants_trace) {
        TRY_NEW(s->profiler.events, &s->profiler.arena, MOST_EVENTS);
        s->profiler.event_capacity = MOST_EVENTS;
        TRY(run_once(s)); /* which only faults in the pages that the next will write */
        TRY(run_once(s));
        TRY(describe_events(&s->profiler, arena, out));
    }
    return describe_steps(s, arena, out);
}

static void describe_device(const device *d, tooling_profile *out) {
    thread_pool *pool = pool_try_acquire(d->target.pool) ? d->target.pool : NULL;
    *out = (tooling_profile){.kernels = d->target.kernels->name,
                             .threads = d->target.threads,
                             .peak_gflops = plan_measure_peak(&d->target, pool)};
    if (pool) pool_release(pool);
}

tufa_status *tooling_profile_runs(const tooling_profile_request *request, mem_arena *arena,
                                  tooling_profile *out) {
    model *m = request->entry->entry->model;
    session s = {.request = request};
    describe_device(m->device, out);
    m->profiler = &s.profiler;
    tufa_status *error = observe(&s, arena, out);
    m->profiler = NULL;
    arena_free(&s.profiler.arena);
    return error;
}
