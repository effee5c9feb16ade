/* Packed constants. A lowering only asks for one; all are made together once the plan is whole. */
#include "plan/planner.h"

tufa_status *plan_pack(planner *p, const tensor *constant, const weight_layout *layout,
                       plan_ref *out) {
    TRY(plan_hold(p, constant, out));
    TRY_ALLOC(p->plan->buffers.items[*out].layout = arena_copy(p->arena, layout, sizeof *layout));
    return NULL;
}

/* The plan takes over every result, even after a failure. */
static tufa_status *adopt_results(plan *p, weight_job *jobs, tufa_status *error) {
    LIST_EACH(buffer, &p->buffers) {
        if (!buffer->layout) continue;
        buffer->constant = jobs++->packed;
        if (error) object_release(buffer->constant.owner);
        else error = arena_adopt(&p->arena, buffer->constant.owner);
    }
    return error;
}

tufa_status *plan_pack_constants(plan *p, mem_arena *scratch) {
    LIST(weight_job) jobs = {0};
    LIST_EACH(buffer, &p->buffers)
        if (buffer->layout)
            TRY(LIST_PUSH(scratch, &jobs,
                          (weight_job){buffer->constant, .layout = buffer->layout}));
    if (!jobs.count) return NULL;
    return adopt_results(p, jobs.items,
                         weight_prepare(p->func->budget, p->target.pool, jobs.items, jobs.count));
}
