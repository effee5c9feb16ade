/* An op with no tuned kernel: its reference kernel, with the shape rule already run. */
#include "plan/lower.h"

typedef struct {
    const ir_op *op;
    plan_ref *refs; /* the operands and then the results */
    tensor *tensors;
} reference_step;

static tufa_status *call_kernel(const reference_step *s, const plan_frame *frame,
                                mem_arena *scratch) {
    const ir_op *op = s->op;
    int count = op->in_count + op->out_count;
    tensor few[6], *tensors = few;
    if (count > (int)COUNT_OF(few)) TRY_NEW(tensors, scratch, count);
    for (int i = 0; i < count; i++) {
        tensors[i] = s->tensors[i];
        tensors[i].data = frame->memory[s->refs[i]];
    }
    return op->def->eval(&(op_call){op, op->attrs, tensors, tensors + op->in_count, op->in_count,
                                    op->out_count, frame->env, scratch});
}

static tufa_status *reference_call(const void *args, const plan_frame *frame) {
    mem_arena scratch = {0};
    tufa_status *error = call_kernel(args, frame, &scratch);
    arena_free(&scratch);
    return error;
}

tufa_status *lower_reference(planner *p, const ir_op *op) {
    int count = op->in_count + op->out_count;
    reference_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY_NEW(s->refs, p->arena, count);
    TRY_NEW(s->tensors, p->arena, count);
    s->op = op;
    bool has_work = op->out_count == 0;
    for (int i = 0; i < count; i++) {
        bool is_result = i >= op->in_count;
        const ir_value *value = is_result ? &op->out[i - op->in_count] : op->in[i];
        TRY((is_result ? plan_write : plan_read)(p, value, &s->refs[i]));
        s->tensors[i] = tensor_borrow(value->type.dtype, value->type.shape, NULL);
        has_work |= is_result && s->tensors[i].count > 0;
        if (is_result) p->plan->cycles += (double)s->tensors[i].count;
    }
    if (!has_work) return NULL;
    if (!op->def->eval) return status_internal("the op has no kernel");
    return plan_add_step(p, (plan_step){op, "reference", s, .call = reference_call});
}
