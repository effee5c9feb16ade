#include "plan/epilogue.h"

#include "ops/ops.h"

/* In the order that kernel_finish applies them. */
typedef enum { STAGE_SCALE, STAGE_SHIFT, STAGE_RESIDUAL, STAGE_CLAMP } stage;

typedef struct {
    planner *planner;
    plan_epilogue *epilogue;
    stage next;
} matcher;

static bool is_per_column(const matcher *m, const ir_op *op, const ir_value *operand) {
    int64_t step;
    bool splat;
    float scalar;
    fused_operand_layout(&op->out->type.shape, &operand->type.shape, m->epilogue->columns, &step,
                         &splat);
    return (step == 0 && !splat) || plan_scalar_of(m->planner, operand, &scalar);
}

static tufa_status *read_per_column(const matcher *m, const ir_value *operand, plan_ref *out) {
    float scalar;
    int64_t columns = m->epilogue->columns;
    if (!plan_scalar_of(m->planner, operand, &scalar)) return plan_read(m->planner, operand, out);
    tensor repeated;
    TRY(tensor_alloc(m->planner->plan->func->budget, TUFA_F32, &SHAPE(columns), &repeated));
    for (int64_t j = 0; j < columns; j++) ((float *)repeated.data)[j] = scalar;
    tufa_status *error = plan_hold(m->planner, &repeated, out);
    tensor_release(&repeated);
    return error;
}

static bool match_clamp(matcher *m, const ir_op *op, const ir_value *other) {
    float low = -INFINITY, high = INFINITY;
    bool matched = op->def == &op_relu || op->def == &op_relu6;
    if (matched) low = 0;
    if (op->def == &op_relu6) high = 6;
    if (op->def == &op_maximum) matched = plan_scalar_of(m->planner, other, &low);
    if (op->def == &op_minimum) matched = plan_scalar_of(m->planner, other, &high);
    if (!matched || isnan(low) || isnan(high)) return false;
    plan_epilogue *e = m->epilogue;
    e->low = fminf(fmaxf(e->low, low), high);
    e->high = fminf(fmaxf(e->high, low), high);
    m->next = STAGE_CLAMP;
    return true;
}

/* `op` is the only user of `x`, and the first op not yet taken, so its other operand comes from
 * outside the chain. */
static tufa_status *match(matcher *m, const ir_op *op, const ir_value *x, bool *taken) {
    plan_epilogue *e = m->epilogue;
    const ir_value *other = op->in[op->in_count > 1 && op->in[0] == x];
    *taken = true;
    if (op->def->traits & OP_VIEW || match_clamp(m, op, other)) return NULL;
    if (op->def == &op_mul && m->next <= STAGE_SCALE && is_per_column(m, op, other)) {
        m->next = STAGE_SHIFT;
        return read_per_column(m, other, &e->scale);
    }
    if (op->def == &op_add && m->next <= STAGE_SHIFT && is_per_column(m, op, other)) {
        m->next = STAGE_RESIDUAL;
        return read_per_column(m, other, &e->shift);
    }
    if (op->def == &op_add && m->next <= STAGE_RESIDUAL &&
        shape_count(&other->type.shape) == shape_count(&x->type.shape)) {
        m->next = STAGE_CLAMP;
        return plan_read(m->planner, other, &e->residual);
    }
    *taken = false;
    return NULL;
}

tufa_status *epilogue_plan(planner *p, const ir_op *producer, plan_chain chain,
                           plan_epilogue *out) {
    const ir_value *x = producer->out;
    *out = epilogue_of_nothing(shape_last(&x->type.shape));
    const ir_value *result = chain.count ? chain.ops[chain.count - 1]->out : x;
    matcher m = {p, out, STAGE_SCALE};
    for (bool taken; chain.count && x->uses->op == chain.ops[0] && !x->uses->next;
         chain.ops++, chain.count--) {
        TRY(match(&m, chain.ops[0], x, &taken));
        if (!taken) break;
        x = chain.ops[0]->out;
    }
    /* Kernels read the residual at the output's offsets. */
    TRY(out->residual ? plan_write(p, result, &out->out)
                      : plan_write_rows(p, result, out->columns, &out->out, &out->step));
    if (!chain.count) return NULL;

    TRY(map_compile(p, chain, x, &out->rest));
    for (map_input *in = out->rest.inputs; in < out->rest.inputs + out->rest.input_count; in++)
        if (in->value)
            fused_operand_layout(&in->result->type.shape, &in->value->type.shape, out->columns,
                                 &in->step, &in->splat);
    return NULL;
}

static const float *moved(const plan_frame *frame, plan_ref ref, int64_t offset) {
    return ref ? (const float *)frame->memory[ref] + offset : NULL;
}

kernel_finish epilogue_finish(const plan_epilogue *e, const plan_frame *frame, int64_t row,
                              int64_t column) {
    return (kernel_finish){moved(frame, e->scale, column), moved(frame, e->shift, column),
                           moved(frame, e->residual, row * e->columns + column), e->low, e->high};
}
