/* Groups each producer with the elementwise ops that follow it (scale, bias, residual, activation),
 * and then the remaining elementwise ops with each other, into _Fused regions. Whether an operand
 * broadcasts depends on concrete shapes, so this runs on specialised IR. */
#include "ops/control/fused.h"
#include "passes/outline.h"
#include "passes/passes.h"

typedef struct {
    ir_op *ops[FUSED_MAX_OPS];
    size_t count;
    int operands;
    bool has_producer;
} group;

static bool holds(const group *g, const ir_op *op) {
    for (size_t i = 0; i < g->count; i++)
        if (g->ops[i] == op) return true;
    return false;
}

/* The earliest op outside the group that uses a result of one of its first `count` ops. */
static ir_op *first_outside_user(const group *g, size_t count) {
    ir_op *first = NULL;
    for (size_t i = 0; i < count; i++)
        IR_EACH_USE(use, g->ops[i]->out)
            if ((!first || use->op->id < first->id) && !holds(g, use->op)) first = use->op;
    return first;
}

static bool suits(const group *g, const ir_op *op) {
    const tensor_shape *shape = &g->ops[0]->out->type.shape;
    if (g->has_producer && op->def->traits & OP_VIEW)
        return holds(g, op->in[0]->op) && shape_is_static(&op->out->type.shape) &&
               (op->in_count == 1 || ir_constant_of(op->in[1]));
    if (!fused_is_elementwise(op) || shape_count(&op->out->type.shape) != shape_count(shape))
        return false;
    if (!g->has_producer) return shape_same(&op->out->type.shape, shape);
    int64_t step;
    bool splat;
    for (int i = 0; i < op->in_count; i++)
        if (!fused_operand_layout(&op->out->type.shape, &op->in[i]->type.shape, shape_last(shape),
                                  &step, &splat))
            return false;
    return true;
}

static bool try_add(group *g, ir_op *op) {
    for (int i = 0; i < op->in_count && fused_is_elementwise(op); i++)
        g->operands += !holds(g, op->in[i]->op) && shape_count(&op->in[i]->type.shape) > 1;
    if (g->count == FUSED_MAX_OPS || g->operands > FUSED_MAX_OPERANDS) return false;
    g->ops[g->count++] = op;
    return true;
}

/* Follows the users in order, then keeps the longest run from which only the last result leaves. */
static tufa_status *fuse_from(const outliner *o, ir_op *seed) {
    group g = {.has_producer = fused_is_producer(seed)};
    size_t longest = 1;
    for (ir_op *next = seed; next && (next == seed || suits(&g, next)) && try_add(&g, next);) {
        if (fused_is_elementwise(next) && !first_outside_user(&g, g.count - 1)) longest = g.count;
        next = first_outside_user(&g, g.count);
    }
    return longest > 1 ? outline(o, g.ops, longest, &op_fused, NULL) : NULL;
}

static tufa_status *fuse_block(ir_block *block, mem_arena *scratch) {
    outliner o;
    LIST(ir_op *) seeds = {0};
    TRY(outline_start(block, scratch, &o));
    IR_EACH_OP(op, block)
        if (fused_is_producer(op)) TRY(LIST_PUSH(scratch, &seeds, op));
    IR_EACH_OP(op, block)
        if (fused_is_elementwise(op)) TRY(LIST_PUSH(scratch, &seeds, op));
    LIST_EACH(seed, &seeds)
        if ((*seed)->block == block) TRY(fuse_from(&o, *seed));
    return NULL;
}

static tufa_status *fuse(pass_context *context) {
    mem_arena scratch = {0};
    tufa_status *error = fuse_block(context->func->body, &scratch);
    arena_free(&scratch);
    return error;
}

const pass_def pass_fuse = {.name = "fuse", .run = fuse};
