#include "passes/dead_code.h"

#include "passes/passes.h"

static bool is_dead(const ir_op *op) {
    return op->def != &op_return && !ir_is_used(op) && !(ir_effects(op) & OP_WRITES_STATE);
}

void pass_erase_if_dead(ir_op *op) {
    if (!is_dead(op)) return;
    ir_block doomed = {0}; /* the worklist */
    ir_move(op, &doomed, NULL);
    while ((op = doomed.first)) {
        for (int i = 0; i < op->in_count; i++) {
            ir_op *source = op->in[i]->op;
            ir_set_operand(op, i, NULL);
            if (source && is_dead(source)) ir_move(source, &doomed, NULL);
        }
        ir_erase(op);
    }
}

void pass_erase_dead_ops(ir_block *block) {
    for (ir_op *op = block->last, *previous; op; op = previous) {
        previous = op->previous;
        if (is_dead(op)) ir_erase(op);
        else
            for (int r = 0; r < op->region_count; r++) pass_erase_dead_ops(op->regions[r]);
    }
}

/* The driver does the work, as it does after every pass. */
const pass_def pass_dead_code = {.name = "dead-code"};
