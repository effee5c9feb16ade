#include "plan/step.h"

enum { LEAST_CYCLES_WORTH_A_WAKE_UP = 100000, PLANNING_CYCLES_PER_STEP = 100000 };

int64_t plan_arena_size(const plan *p) { return p->arena_size; }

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

static void *address_of(const plan_buffer *buffer, const op_call *call, char *arena) {
    switch (buffer->kind) {
    case BUFFER_ARENA: return arena + buffer->offset;
    case BUFFER_INPUT: return call->in[buffer->index].data;
    case BUFFER_OUTPUT: return call->out[buffer->index].data;
    default: return buffer->constant.data;
    }
}

typedef struct {
    const plan_step *step;
    const plan_frame *frame;
} shared_step;

static void run_task(const void *context, int64_t task) {
    const plan_step *step = ((const shared_step *)context)->step;
    step->work(step->args, ((const shared_step *)context)->frame, step->units * task / step->tasks,
               step->units * (task + 1) / step->tasks);
}

tufa_status *plan_run(const plan *p, op_call *call, thread_pool *pool, void *arena) {
    TRY(make_outputs(p, call));
    void **memory = arena;
    for (size_t i = 0; i < p->buffers.count; i++)
        memory[i] = address_of(&p->buffers.items[i], call, arena);
    const plan_frame frame = {p->target.kernels, memory, call->env};
    LIST_EACH(step, &p->steps) {
        if (step->call) TRY(ir_blame(step->op, step->call(step->args, &frame)));
        else if (!pool || step->tasks == 1) step->work(step->args, &frame, 0, step->units);
        else pool_for(pool, step->tasks, run_task, &(shared_step){step, &frame});
        if (call->env->deadline) TRY(ir_blame(step->op, op_check_deadline(call->env)));
    }
    return NULL;
}
