#include "plan/planner.h"

enum {
    LEAST_SHARED_CYCLES = 24000, /* below this, moving the data between cores costs more */
    LEAST_TASK_CYCLES = 6000,
    MOST_UNSTOLEN_CYCLES = 200000, /* in a loop, a short task is not worth a cold cache */
    TASKS_PER_THREAD = 12, /* enough for a quick core to make up for a slow one */
};

static tufa_status *add_buffer(planner *p, plan_buffer buffer, plan_ref *out) {
    *out = (plan_ref)p->plan->buffers.count;
    return LIST_PUSH(p->arena, &p->plan->buffers, buffer);
}

tufa_status *plan_temporary(planner *p, int64_t size, plan_ref *out) {
    return add_buffer(
        p, (plan_buffer){BUFFER_ARENA, .size = size, .first_use = p->clock, .last_use = p->clock},
        out);
}

/* Takes over the reference. */
static tufa_status *adopt_constant(planner *p, tensor constant, plan_ref *out) {
    TRY(arena_adopt(p->arena, constant.owner));
    return add_buffer(p, (plan_buffer){BUFFER_CONSTANT, .constant = constant}, out);
}

tufa_status *plan_hold(planner *p, const tensor *constant, plan_ref *out) {
    return adopt_constant(p, tensor_share(constant), out);
}

tufa_status *plan_part(planner *p, plan_ref whole, int64_t offset, plan_ref *out) {
    const plan_buffer *buffer = &p->plan->buffers.items[whole];
    if (buffer->kind == BUFFER_PART)
        return plan_part(p, buffer->index, buffer->offset + offset, out);
    return add_buffer(p, (plan_buffer){BUFFER_PART, whole, .offset = offset}, out);
}

void plan_touch(const planner *p, plan_ref ref) {
    plan_buffer *buffers = p->plan->buffers.items;
    plan_buffer *whole = &buffers[buffers[ref].kind == BUFFER_PART ? buffers[ref].index : ref];
    whole->last_use = p->clock;
    whole->reads++;
}

tufa_status *plan_read_view(planner *p, const ir_value *value, plan_ref *out, int64_t *strides) {
    const plan_view *view = &p->views[value->id];
    if (view->strides)
        mem_copy(strides, view->strides, (size_t)value->type.shape.rank * sizeof *strides);
    else shape_strides(&value->type.shape, strides);
    plan_touch(p, *out = view->ref);
    const tensor *constant = &p->plan->buffers.items[*out].constant;
    if (!tensor_is_deferred(constant)) return NULL;
    tensor plain = {0};
    TRY(weight_read(constant, &plain));
    return adopt_constant(p, plain, out);
}

const tensor *plan_constant_of(const planner *p, const ir_value *value) {
    const plan_buffer *buffer = &p->plan->buffers.items[p->views[value->id].ref];
    return buffer->constant.dtype ? &buffer->constant : NULL;
}

bool plan_scalar_of(const planner *p, const ir_value *value, float *out) {
    const tensor *constant = plan_constant_of(p, value);
    if (!constant || constant->count != 1 || constant->dtype != TUFA_F32) return false;
    *out = *(const float *)constant->data;
    return true;
}

int64_t plan_task_count(const planner *p, double cycles) {
    int64_t threads = p->plan->target.threads, most = threads * TASKS_PER_THREAD;
    if (threads == 1 || cycles < LEAST_SHARED_CYCLES) return 1;
    double worthwhile = cycles / LEAST_TASK_CYCLES;
    if (p->repeats && cycles < (double)threads * MOST_UNSTOLEN_CYCLES) most = threads;
    return worthwhile < (double)most ? (int64_t)worthwhile : most;
}

int64_t plan_unit_share(int64_t count, double cycles_each, int64_t grain) {
    const double most = PLAN_CYCLES_PER_LOOK / cycles_each;
    if ((double)count <= most) return count;
    return int_min(int_max((int64_t)most / grain, 1) * grain, count);
}

tufa_status *plan_add_step(planner *p, plan_step step) {
    step.tasks = int_min(step.units, plan_task_count(p, step.cycles));
    step.clock = p->clock;
    step.first_buffer = p->end_buffer;
    step.end_buffer = p->end_buffer = (plan_ref)p->plan->buffers.count;
    p->plan->cycles += step.cycles;
    if (step.tasks > 1) p->plan->shared_cycles += step.cycles;
    p->plan->scratch_size = int_max(p->plan->scratch_size, step.scratch);
    return LIST_PUSH(p->arena, &p->plan->steps, step);
}
