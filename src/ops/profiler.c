#include "ops/profiler.h"

#include "base/clock.h"

void profiler_start_run(profiler *p) {
    p->caller = pthread_self();
    atomic_store(&p->event_count, 0);
    LIST_EACH(site, &p->sites) {
        (*site)->calls = (*site)->ns = 0;
        (*site)->flops = 0;
    }
}

static tufa_status *add_site(profiler *p, profiler_subject subject, str key, profiler_site **out) {
    const ir_op *op = subject.op;
    profiler_site *site;
    TRY_NEW(site, &p->arena, 1);
    *site = (profiler_site){
        .op = op->def->name, .kernel = subject.kernel, .address = op, .index = p->sites.count};
    TRY_ALLOC(site->node = arena_strdup(&p->arena, op->origin.node ?: op->def->name));
    TRY_ALLOC(site->op = arena_strdup(&p->arena, site->op));
    TRY_ALLOC(site->kernel = arena_strdup(&p->arena, site->kernel));
    TRY_ALLOC(key.data = arena_copy(&p->arena, key.data, key.size));
    TRY(LIST_PUSH(&p->arena, &p->sites, site));
    return map_put(&p->by_identity, &p->arena, key, *out = site);
}

tufa_status *profiler_begin(profiler *p, profiler_subject subject, profiler_call *out) {
    *out = (profiler_call){.entered = clock_now(), .counted_before = p->counted_ns};
    /* A plan may be dropped, and another made at its address. */
    const void *identity[] = {subject.identity, subject.kernel, subject.op->def,
                              subject.op->origin.node};
    str key = {(const char *)identity, sizeof identity};
    out->site = map_get(&p->by_identity, key);
    if (!out->site) TRY(add_site(p, subject, key, &out->site));
    out->start = clock_now();
    return NULL;
}

static void record(profiler *p, profiler_event event) {
    if (!p->events) return;
    size_t slot = atomic_fetch_add(&p->event_count, 1);
    if (slot < p->event_capacity) p->events[slot] = event;
}

void profiler_end(profiler *p, const profiler_call *call, const tensor_shape *shape, double flops) {
    int64_t end = clock_now();
    profiler_site *site = call->site;
    site->calls++;
    site->ns += end - call->start - (p->counted_ns - call->counted_before);
    site->flops += flops;
    if (shape) site->shape = *shape;
    record(p, (profiler_event){site, p->caller, call->start, end, false});
    /* The bookkeeping is nobody's time. */
    p->counted_ns = call->counted_before + clock_now() - call->entered;
}

void profiler_task_done(profiler *p, const profiler_call *call, int64_t start) {
    record(p, (profiler_event){call->site, pthread_self(), start, clock_now(), true});
}
