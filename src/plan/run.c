#include "ops/pace.h"
#include "plan/planner.h"
#include "plan/profile.h"
#include "plan/red_zones.h"
#include "tensor/pages.h"

enum {
    LEAST_CYCLES_WORTH_A_WAKE_UP = 100000,
    PLANNING_CYCLES_PER_STEP = 100000,
    MOST_SLIGHT_CYCLES = 1000000,
    UNITS_PER_LOOK = 1 << 20, /* since estimates leave out what it costs to start a tiny one */
    CYCLES_PER_CALL = 20,
};

int64_t plan_arena_size(const plan *p) { return p->arena_size; }

bool plan_fits(const plan *p, const op_call *call) {
    for (int i = 0; i < call->in_count; i++) {
        const tensor_shape *given = &call->in[i].shape,
                           *planned = &p->func->body->params[i]->type.shape;
        if (given->rank != planned->rank || !call->in[i].data) return false;
        for (int axis = 0; axis < given->rank; axis++)
            if (given->dims[axis] != planned->dims[axis]) return false;
    }
    return true;
}

bool plan_pays_at_once(const plan *p) {
    return p->cycles > 5.0 * PLANNING_CYCLES_PER_STEP * (double)p->steps.count;
}

bool plan_wants_threads(const plan *p) { return p->shared_cycles >= LEAST_CYCLES_WORTH_A_WAKE_UP; }

static tufa_status *make_outputs(const plan *p, op_call *call) {
    ir_value *const *returned = p->func->body->last->in;
    for (int i = 0; i < call->out_count; i++) {
        const plan_buffer *buffer = &p->buffers.items[p->results[i]];
        const ir_type *type = &returned[i]->type;
        tensor *out = &call->out[i];
        if (buffer->kind == BUFFER_CONSTANT) *out = tensor_share(&buffer->constant);
        else if (buffer->kind == BUFFER_INPUT) *out = tensor_share(&call->in[buffer->index]);
        else if (buffer->index != i) *out = tensor_share(&call->out[buffer->index]);
        else TRY(tensor_alloc(call->env->budget, type->dtype, &type->shape, out));
        out->shape = type->shape;
    }
    return NULL;
}

bool plan_is_slight(const plan *p) {
    LIST_EACH(buffer, &p->buffers)
        if (buffer->layout && tensor_pages_for(tensor_bytes(&buffer->constant))) return false;
    return p->cycles <= MOST_SLIGHT_CYCLES;
}

tufa_status *plan_pretend(const plan *p, op_call *call) {
    TRY(make_outputs(p, call));
    LIST_EACH(buffer, &p->buffers)
        if (buffer->kind == BUFFER_OUTPUT) tensor_zero(&call->out[buffer->index]);
    return NULL;
}

/* Of any buffer but an input or an output. */
static void *address_of(const plan_buffer *buffer, void **memory) {
    if (buffer->kind == BUFFER_CONSTANT) return buffer->constant.data;
    return (char *)(buffer->kind == BUFFER_ARENA ? memory : memory[buffer->index]) + buffer->offset;
}

/* In cache lines of its own, since other threads read it while this one writes to its stack. */
typedef struct {
    _Alignas(MEM_ALIGNMENT) const plan_step *step;
    int64_t first, units, tasks;
    plan_frame frame;
} step_part;

/* A thread's share is cut into ever smaller tasks, so that the last ones, which others steal, even
 * out the ends. */
static int64_t first_unit(const step_part *part, int64_t task) {
    const int64_t threads = part->frame.plan->target.threads, each = part->tasks / threads;
    if (part->tasks % threads || part->units < 2 * part->tasks)
        return part->first + part->units * task / part->tasks;
    const int64_t left = each - task % each, whole = each * (each + 1);
    return part->first +
           part->units * ((task / each + 1) * whole - left * (left + 1)) / (threads * whole);
}

static void run_task(const void *context, int64_t task, int worker) {
    const step_part *part = context;
    plan_frame frame = part->frame;
    frame.scratch = (char *)frame.scratch + worker * frame.plan->scratch_size;
    const int64_t first = first_unit(part, task), end = first_unit(part, task + 1);
    if (first < end) part->step->work(part->step->args, &frame, first, end);
}

/* Under a deadline, a long step runs in parts with a look at the clock after each. */
static tufa_status *run_step(const plan_step *step, const plan_frame *frame) {
    const plan *p = frame->plan;
    thread_pool *pool = frame->pool;
    int64_t units = step->units;
    if ((step->cycles > PLAN_CYCLES_PER_LOOK || units > UNITS_PER_LOOK) && caps_are_timed())
        units = int_min(plan_unit_share(units, step->cycles / (double)units, 1), UNITS_PER_LOOK);
    for (int i = 0; step->resumes && i < (pool ? p->target.threads : 1); i++)
        *(int64_t *)((char *)frame->scratch + i * p->scratch_size) = 0;
    if (step->call) TRY(step->call(step->args, frame));
    for (int64_t first = 0; first < step->units; first += units) {
        const int64_t count = int_min(units, step->units - first),
                      tasks = pool ? int_min(step->tasks, count) : 1;
        if (first) TRY(caps_check_time());
        if (tasks == 1) step->work(step->args, frame, first, first + count);
        else pool_for(pool, tasks, run_task, &(step_part){step, first, count, tasks, *frame});
    }
    return caps_check_time();
}

tufa_status *plan_run_steps(const plan_steps *steps, const plan_frame *frame) {
    op_env *env = frame->env;
    const bool is_plain = !frame->pool && !env->profiler;
    LIST_EACH(step, steps) {
        if (HAS_ASAN) red_zones_place(step, frame);
        if (is_plain && !step->call && !step->resumes && step->units &&
            (env->unwatched_cycles += step->cycles + CYCLES_PER_CALL) < PACE_CYCLES_BETWEEN_LOOKS) {
            step->work(step->args, frame, 0, step->units);
            continue;
        }
        env->unwatched_cycles = 0;
        tufa_status *error =
            env->profiler ? plan_profile_step(run_step, step, frame) : run_step(step, frame);
        if (error) return ir_blame(step->op, error);
    }
    return NULL;
}

static bool moves_between_runs(const plan *p, const plan_buffer *buffer) {
    while (buffer->kind == BUFFER_PART || buffer->kind == BUFFER_ROW)
        buffer = &p->buffers.items[buffer->index];
    return buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_OUTPUT;
}

tufa_status *plan_list_moving(plan *p) {
    LIST_EACH(buffer, &p->buffers)
        if (moves_between_runs(p, buffer))
            TRY(LIST_PUSH(&p->arena, &p->moving, (plan_ref)(buffer - p->buffers.items)));
    return NULL;
}

void plan_prepare_arena(const plan *p, void *arena) {
    void **memory = arena;
    for (size_t i = 0; i < p->buffers.count; i++)
        if (!moves_between_runs(p, &p->buffers.items[i]))
            memory[i] = address_of(&p->buffers.items[i], memory);
}

tufa_status *plan_run(const plan *p, op_call *call, thread_pool *pool, void *arena) {
    TRY(make_outputs(p, call));
    void **memory = arena;
    LIST_EACH(ref, &p->moving) {
        const plan_buffer *buffer = &p->buffers.items[*ref];
        if (buffer->kind == BUFFER_INPUT) memory[*ref] = call->in[buffer->index].data;
        else if (buffer->kind == BUFFER_OUTPUT) memory[*ref] = call->out[buffer->index].data;
        else memory[*ref] = address_of(buffer, memory);
    }
    char *scratch = (char *)arena + p->arena_size - p->target.threads * p->scratch_size;
    const plan_frame frame = {p->target.kernels, memory, call->env, scratch, p, pool, false};
    tufa_status *error = plan_run_steps(&p->steps, &frame);
    if (HAS_ASAN) red_zones_clear(&frame);
    return error;
}
