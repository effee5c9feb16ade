/* Moves work that is the same on every iteration out of a loop's body. The body may never run, so
 * only ops that cannot fail are moved. */
#include "ir/clone.h"
#include "ops/control/flow.h"
#include "passes/passes.h"
#include "passes/support/match.h"
#include "passes/support/region.h"

/* True if the kernel accepts any elements: it takes no indices, and divides no integers. */
static bool accepts_any_elements(const ir_op *op) {
    static const op_def *const total[] = {&op_add, &op_sub,  &op_mul, &op_cast,         &op_mat_mul,
                                          &op_sum, &op_mean, &op_max, &op_batch_mat_mul};
    unsigned traits = op->def->traits;
    for (size_t i = 0; i < COUNT_OF(total); i++)
        if (op->def == total[i]) return true;
    if (traits & OP_ELEMENTWISE) return dtype_in(op->in[0]->type.dtype, DTYPES_FLOAT | DTYPE(BOOL));
    for (int i = 0; i < op->in_count; i++)
        if (!(ir_operand_arg(op, i)->flags & (ARG_T | ARG_STATIC | ARG_PARTIAL))) return false;
    return traits & (OP_MOVES | OP_VIEW);
}

/* True if the shape rule has seen enough to be sure of passing again. */
static bool shapes_are_sure(const ir_op *op) {
    bool broadcasts = op->def->traits & OP_ELEMENTWISE && (op->in_count == 1 || !op->def->shape);
    for (int i = 0; i < op->in_count; i++) {
        const ir_type *type = &op->in[i]->type;
        if (ir_operand_arg(op, i)->flags & (ARG_STATIC | ARG_PARTIAL) && !type->value) return false;
        if (!broadcasts && !shape_is_static(&type->shape)) return false;
        if (broadcasts && i && !match_broadcasts_to(&type->shape, &op->in[0]->type.shape) &&
            !(op->in_count == 2 && match_broadcasts_to(&op->in[0]->type.shape, &type->shape)))
            return false;
    }
    return true;
}

static bool is_hoistable(const ir_op *op, ir_value *const *outside) {
    if (op->faulty || !op->in_count || op->def->traits & (OP_EFFECTS | OP_DYNAMIC)) return false;
    for (int i = 0; i < op->in_count; i++)
        if (!outside[op->in[i]->id] && !ir_constant_of(op->in[i])) return false;
    return op->out_count && accepts_any_elements(op) && shapes_are_sure(op);
}

/* Copies what can be hoisted to before the loop. `outside` gives the copy of each value, by id. */
static bool copy_out(ir_builder *b, const ir_op *loop, ir_value **outside, ir_value **room) {
    const ir_block *body = loop->regions[WHILE_BODY];
    bool any = false;
    for (int i = 0; i < loop->in_count; i++)
        if (flow_is_invariant(loop, i)) outside[body->params[i]->id] = loop->in[i];
    IR_EACH_OP(op, body) {
        if (!is_hoistable(op, outside)) continue;
        for (int i = 0; i < op->in_count; i++) {
            const tensor *constant = ir_constant_of(op->in[i]);
            room[i] = constant ? ir_constant(b, constant) : outside[op->in[i]->id];
        }
        ir_op *copy = ir_clone_op(b, op, room);
        if (!copy) return false;
        for (int i = 0; i < op->out_count; i++) outside[op->out[i].id] = &copy->out[i];
        any = true;
    }
    return any;
}

/* Erases the originals, last first, and adds a variable for each result that is still wanted.
 * Gives the loop's new number of operands. */
static int pass_in(ir_builder *b, const ir_op *loop, ir_value *const *outside, ir_value **in) {
    ir_block *body = loop->regions[WHILE_BODY];
    int count = loop->in_count;
    mem_copy(in, loop->in, (size_t)count * sizeof(ir_value *));
    for (ir_op *op = body->last, *previous; op; op = previous) {
        previous = op->previous;
        if (!op->out_count || !outside[op->out->id]) continue;
        for (ir_value *result = op->out, *param; result < op->out + op->out_count; result++) {
            if (!result->uses) continue;
            if (!ir_check(b, ir_add_param(loop->regions[WHILE_COND], result->type, &param)) ||
                !ir_check(b, ir_add_param(body, result->type, &param)))
                return count;
            ir_replace(result, param);
            in[count++] = outside[result->id];
        }
        ir_erase(op);
    }
    return count;
}

static bool hoist_with(ir_builder *b, ir_op *loop, ir_value **outside, ir_value **in,
                       ir_value **room) {
    ir_block *body = loop->regions[WHILE_BODY];
    if (!copy_out(b, loop, outside, room)) return false;
    int count = pass_in(b, loop, outside, in);
    for (int i = 0; i < count; i++)
        room[i] = i < loop->in_count ? body->last->in[i] : body->params[i];
    pass_set_results(b, body, room, count);
    ir_op *wider = pass_rebuild(b, loop, in, count);
    for (int i = 0; wider && i < loop->out_count; i++) room[i] = &wider->out[i];
    return wider && pass_replace_op(loop, room);
}

static bool hoist(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (op->def != &op_while) return false;
    ir_block *body = op->regions[WHILE_BODY];
    ir_number(body);
    size_t length = (size_t)int_max(body->value_count, body->widest) + 1;
    ir_value **arrays = mem_zalloc(3 * length * sizeof(ir_value *));
    if (!arrays) return ir_check(b, status_no_memory());
    bool changed = hoist_with(b, op, arrays, arrays + length, arrays + 2 * length);
    mem_free(arrays);
    return changed;
}

const pass_def pass_hoist_invariants = {.name = "hoist-invariants", .visit = hoist};
