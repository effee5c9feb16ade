/* A tensor list changes in place only if nothing needs its old value. So the ops that just read a
 * list move before the op that changes it, or a loop would copy the list at every turn. */
#include "passes/passes.h"

enum { MOST_OPS_MOVED = 64 }; /* for one read: those that compute its index */

static bool gives_list(const ir_op *op) {
    for (int i = 0; i < op->out_count; i++)
        if (op->out[i].type.dtype == TUFA_VARIANT) return true;
    return false;
}

static bool is_after(const ir_op *op, const ir_op *change) { return op && op->id >= change->id; }

static bool can_precede(const ir_op *op, const ir_op *change, int *ops_left) {
    if (--*ops_left < 0 || op->def == &op_return || gives_list(op) || ir_effects(op)) return false;
    for (int i = 0; i < op->in_count; i++)
        if (is_after(op->in[i]->op, change) && !can_precede(op->in[i]->op, change, ops_left))
            return false;
    return true;
}

/* Ids stay in order, though no longer distinct. */
static void move_before(ir_op *op, ir_op *change) {
    for (int i = 0; i < op->in_count; i++)
        if (is_after(op->in[i]->op, change)) move_before(op->in[i]->op, change);
    ir_move(op, change->block, change);
    op->id = change->id - 1;
}

static void reorder(ir_block *block) {
    for (ir_op *change = block->first; change; change = change->next) {
        for (int r = 0; r < change->region_count; r++) reorder(change->regions[r]);
        for (int i = 0; i < change->in_count && change->def != &op_return; i++) {
            if (change->in[i]->type.dtype != TUFA_VARIANT || !gives_list(change)) continue;
            IR_EACH_USE(use, change->in[i]) {
                int ops_left = MOST_OPS_MOVED;
                if (is_after(use->op, change) && can_precede(use->op, change, &ops_left))
                    move_before(use->op, change);
            }
        }
    }
}

static tufa_status *run(pass_context *context) {
    reorder(context->func->body);
    return NULL;
}

const pass_def pass_read_lists_first = {.name = "read-lists-first", .run = run};
