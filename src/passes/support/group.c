#include "passes/support/group.h"

bool group_holds(const op_group *g, const ir_op *op) {
    for (size_t i = 0; i < g->count; i++)
        if (g->ops[i] == op) return true;
    return false;
}

static bool insert(op_group *g, size_t position, ir_op *op, int operands) {
    for (int i = 0; i < op->in_count && fused_is_elementwise(op); i++)
        operands += !group_holds(g, op->in[i]->op) && shape_count(&op->in[i]->type.shape) > 1;
    if (g->count == FUSED_MAX_OPS || operands > FUSED_MAX_OPERANDS) return false;
    for (size_t i = g->count++; i > position; i--) g->ops[i] = g->ops[i - 1];
    g->ops[position] = op;
    g->operands = operands;
    return true;
}

bool group_prepend(op_group *g, ir_op *op) { return insert(g, 0, op, g->operands); }
bool group_append(op_group *g, ir_op *op) { return insert(g, g->count, op, g->operands); }

/* The number of uses, or 0 if one is outside the group. */
static int uses_within(const op_group *g, const ir_value *value) {
    int count = 0;
    IR_EACH_USE(use, value) {
        if (!group_holds(g, use->op)) return 0;
        count++;
    }
    return count;
}

void group_take_sources(op_group *g, const tensor_shape *shape) {
    /* Each goes in at the front, and so is looked at in its turn. */
    for (size_t seen = 0; seen < g->count; seen++) {
        const ir_op *user = g->ops[g->count - 1 - seen];
        for (int i = 0; i < user->in_count; i++) {
            const ir_value *value = user->in[i];
            if (!value->op || group_holds(g, value->op) || !fused_is_elementwise(value->op) ||
                !shape_same(&value->type.shape, shape))
                continue;
            int uses = uses_within(g, value);
            if (uses) insert(g, 0, value->op, g->operands - (shape_count(shape) > 1 ? uses : 0));
        }
    }
}
