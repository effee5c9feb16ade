/* The walk that every pass shares. Operands come before their users, so one sweep in order types
 * each op from operands that are already final, and time is linear in the number of ops. */
#include "ops/contents.h"
#include "passes/dead_code.h"
#include "passes/pass.h"

/* No set of rules that makes progress rewrites this often for each op that has been built. */
enum { REWRITES_PER_OP = 1000, OPS_PER_DEADLINE_CHECK = 16 };

typedef struct {
    const pass_def *pass;
    pass_context *context;
    int64_t visits, rewrites, rewrite_limit;
} sweep;

static bool apply_rules(const pass_def *pass, ir_builder *b, ir_op *op) {
    bool ordinary = op->out_count == 1 && !op->region_count && !(op->def->traits & OP_EFFECTS);
    for (size_t i = 0; i < pass->rule_count && !b->error; i++) {
        if (pass->rules[i].root ? pass->rules[i].root != op->def : !ordinary) continue;
        ir_value *replacement = pass->rules[i].rewrite(b, op);
        if (!replacement) continue;
        ir_replace(op->out, replacement);
        return true;
    }
    return false;
}

/* If the op is rewritten, *next becomes the first op that this built, the op itself if it lives
 * on, or the one after it. */
static tufa_status *offer(sweep *s, ir_op *op, ir_op **next) {
    TRY(op_infer(op));
    if (op->faulty) return NULL;
    ir_op *previous = op->previous;
    ir_builder b = ir_builder_before(op);
    bool changed = apply_rules(s->pass, &b, op) ||
                   (s->pass->visit && !b.error && s->pass->visit(s->context, &b, op));
    TRY(ir_finish(&b));
    if (!changed) return NULL;
    if (++s->rewrites > s->rewrite_limit) return status_internal("the rewrites do not settle");
    ir_op *first = previous ? previous->next : op->block->first, *after = op->next;
    pass_erase_if_dead(op);
    *next = first->block ? first : after;
    return NULL;
}

static tufa_status *sweep_block(sweep *s, ir_block *block) {
    for (ir_op *op = block->first, *next; op; op = next ? next : op->next) {
        if (++s->visits % OPS_PER_DEADLINE_CHECK == 0) TRY(caps_check_time());
        next = NULL;
        TRY(offer(s, op, &next));
        if (next || !op->region_count) continue;
        int64_t rewrites = s->rewrites;
        for (int r = 0; r < op->region_count; r++) TRY(sweep_block(s, op->regions[r]));
        if (s->rewrites != rewrites) TRY(offer(s, op, &next));
    }
    return NULL;
}

tufa_status *pass_sweep(const pass_def *pass, pass_context *context, void *state) {
    context->state = state;
    sweep s = {pass, context, .rewrite_limit = REWRITES_PER_OP * context->func->ops_built};
    return sweep_block(&s, context->func->body);
}

static tufa_status *observe(const pass_context *context, const char *pass) {
    const pass_observer *observer = &context->observer;
    return observer->after ? observer->after(observer->context, pass, context->func) : NULL;
}

tufa_status *pass_run_pipeline(const pass_def *const *pipeline, pass_context *context) {
    ir_number(context->func->body);
    for (; *pipeline; pipeline++) {
        const pass_def *pass = *pipeline;
        TRY(caps_check_time());
        TRY(pass->run ? pass->run(context) : pass_sweep(pass, context, NULL));
        pass_erase_dead_ops(context->func->body);
        ir_number(context->func->body);
        TRY(observe(context, pass->name));
    }
    return NULL;
}
