/* Groups each producer with the elementwise ops that follow it (scale, bias, residual, activation),
 * and then the remaining elementwise ops with each other, into _Fused regions. Whether an operand
 * broadcasts depends on concrete shapes, so this runs on specialised IR. */
#include "passes/passes.h"
#include "passes/support/group.h"
#include "passes/support/match.h"
#include "passes/support/outline.h"

/* The earliest op outside the group that uses a result of one of its first `count` ops. */
static ir_op *first_outside_user(const op_group *g, size_t count) {
    ir_op *first = NULL;
    for (size_t i = 0; i < count; i++)
        IR_EACH_USE(use, g->ops[i]->out)
            if ((!first || use->op->id < first->id) && !group_holds(g, use->op)) first = use->op;
    return first;
}

static bool suits_producer(const op_group *g, const ir_op *op) {
    const tensor_shape *shape = &g->ops[0]->out->type.shape;
    if (match_static_view(op)) return group_holds(g, op->in[0]->op);
    if (!fused_is_elementwise(op) || shape_count(&op->out->type.shape) != shape_count(shape))
        return false;
    int64_t step;
    bool splat;
    for (int i = 0; i < op->in_count; i++)
        if (!fused_operand_layout(&op->out->type.shape, &op->in[i]->type.shape, shape_last(shape),
                                  &step, &splat))
            return false;
    return true;
}

static bool can_end_chain(const ir_op *op) {
    return fused_is_elementwise(op) && op->out->type.dtype == TUFA_F32;
}

/* Follows the users in order, then keeps the longest run from which only the last result leaves. */
static tufa_status *fuse_after(const outliner *o, ir_op *producer) {
    op_group g = {.ops = {producer}, .count = 1};
    size_t longest = 1;
    for (ir_op *next; (next = first_outside_user(&g, g.count));) {
        if (!suits_producer(&g, next) || !group_append(&g, next)) break;
        if (can_end_chain(next) && !first_outside_user(&g, g.count - 1)) longest = g.count;
    }
    return longest > 1 ? outline(o, g.ops, longest, &op_fused, NULL) : NULL;
}

static tufa_status *fuse_before(const outliner *o, ir_op *last) {
    op_group g = {0};
    group_append(&g, last);
    group_take_sources(&g, &last->out->type.shape);
    return g.count > 1 ? outline(o, g.ops, g.count, &op_fused, NULL) : NULL;
}

static tufa_status *fuse_block(ir_block *block, mem_arena *scratch) {
    outliner o;
    LIST(ir_op *) seeds = {0};
    IR_EACH_OP(op, block)
        for (int r = 0; r < op->region_count && op->def == &op_scan; r++)
            TRY(fuse_block(op->regions[r], scratch));
    TRY(outline_start(block, scratch, &o));
    IR_EACH_OP(op, block)
        if (fused_is_producer(op)) TRY(LIST_PUSH(scratch, &seeds, op));
    for (ir_op *op = block->last; op; op = op->previous)
        if (can_end_chain(op)) TRY(LIST_PUSH(scratch, &seeds, op));
    LIST_EACH(seed, &seeds)
        if ((*seed)->block == block)
            TRY((fused_is_producer(*seed) ? fuse_after : fuse_before)(&o, *seed));
    return NULL;
}

static tufa_status *fuse(pass_context *context) {
    mem_arena scratch = {0};
    tufa_status *error = fuse_block(context->func->body, &scratch);
    arena_free(&scratch);
    return error;
}

const pass_def pass_fuse = {.name = "fuse", .run = fuse};
