/* The walk from the outputs back, which gives each op on a path to its rule. */
#include "passes/gradient/tape.h"

#include "ir/infer.h"
#include "ops/control/unsupported.h"
#include "ops/state/variable.h"

void tape_add(gradient_tape *tape, ir_builder *b, const ir_value *value, ir_value *d) {
    tape_entry *entry = tape_on_path(tape, value);
    if (!entry || !d) return;
    const op_def *add = d->type.dtype == TUFA_VARIANT ? &op_add_n : &op_add;
    entry->sum = entry->sum ? IR_BUILD(b, add, NULL, entry->sum, d) : d;
}

ir_value *tape_sum(const gradient_tape *tape, const ir_value *value) {
    const tape_entry *entry = tape_on_path(tape, value);
    return entry ? entry->sum : NULL;
}

ir_value *tape_zeros(ir_builder *b, ir_value *value, tufa_dtype dtype) {
    if (value->type.dtype == TUFA_RESOURCE)
        value = IR_BUILD(b, &op_read_variable, &(variable_read_attrs){dtype}, value);
    return value ? grad_zeros_like(&(op_grad){.b = b}, value) : NULL;
}

static void through_regions(op_grad *g) {
    for (int i = 0; i < g->op->out_count; i++)
        if (g->dy[i] && g->op->out[i].type.dtype == TUFA_RESOURCE)
            grad_refuse(g, "it chooses among variables, which has no gradient");
    if (g->b->error) return;
    if (g->op->def == &op_while) gradient_of_loop(g);
    else gradient_of_branches(g);
}

static tufa_status *check_has_rule(ir_op *op) {
    if (op->faulty && !op->block->parent) TRY(ir_fault(op));
    if (op->def == &op_unsupported || op->def == &op_unsupported_effect)
        return ir_blame(op, status_unimplemented("op %s is not supported",
                                                 ((const unsupported_attrs *)op->attrs)->op.data));
    if (!op->def->grad) return ir_blame(op, status_unimplemented("this op has no gradient"));
    return NULL;
}

static tufa_status *collect(gradient_tape *tape, const op_grad *g) {
    const ir_op *op = g->op;
    for (int i = 0; i < op->in_count && !g->b->error; i++) {
        if (g->wanted[i] && !g->dx[i] && !op->def->regions && op->def != &op_no_op)
            return ir_blame(op, status_unimplemented("its input \"%s\" has no gradient",
                                                     ir_operand_arg(op, i)->name));
        tape_add(tape, g->b, g->x[i], g->list_sums[i]);
        tape_add(tape, g->b, g->x[i], g->dx[i]);
    }
    return NULL;
}

static tufa_status *apply_rule(gradient_tape *tape, ir_builder *b, ir_op *op) {
    mem_arena *scratch = &tape->entries.arena;
    ir_value **dy;
    bool *wanted, any_wanted = false;
    TRY_NEW(dy, scratch, op->out_count);
    TRY_NEW(wanted, scratch, op->in_count);
    op_grad g = {b,
                 op,
                 op->in,
                 dy,
                 .wanted = wanted,
                 .label = tape->label,
                 .tape = tape,
                 .through_regions = through_regions};
    TRY_NEW(g.dx, scratch, op->in_count);
    TRY_NEW(g.list_sums, scratch, op->in_count);
    for (int i = 0; i < op->out_count; i++) dy[i] = tape_sum(tape, &op->out[i]);
    for (int i = 0; i < op->in_count; i++) {
        tape_entry *entry = tape_on_path(tape, op->in[i]);
        any_wanted |= wanted[i] = entry;
        if (!entry || op->in[i]->type.dtype != TUFA_VARIANT) continue;
        g.list_sums[i] = entry->sum;
        entry->sum = NULL;
    }
    if (!any_wanted) return NULL;
    TRY(check_has_rule(op));
    b->origin = op->origin;
    op->def->grad(&g);
    TRY(collect(tape, &g));
    if (op->def == &op_no_op) ir_erase(op); /* its rule replaced it */
    return NULL;
}

static bool has_gradient(const gradient_tape *tape, const ir_op *op) {
    for (int i = 0; i < op->out_count; i++)
        if (tape_sum(tape, &op->out[i])) return true;
    return false;
}

void tape_walk_back(gradient_tape *tape, ir_builder *b, ir_op *last) {
    for (ir_op *op = last, *previous; op && !b->error; op = previous) {
        previous = op->previous;
        if (has_gradient(tape, op)) ir_check(b, apply_rule(tape, b, op));
    }
}
