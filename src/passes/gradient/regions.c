/* What the gradients of branches and of loops share. A region's gradient is first built as if it
 * could see the region's values. Those that it turns out to use are then handed over to it, so
 * nothing is computed twice, and random numbers are the same on the way back. */
#include "passes/dead_code.h"
#include "passes/gradient/tape.h"
#include "passes/support/region.h"

void region_push(op_grad *g, value_list *list, ir_value *value) {
    ir_check(g->b, LIST_PUSH(&g->tape->entries.arena, list, value));
}

ir_value *region_param(op_grad *g, ir_block *block, ir_type type) {
    ir_value *param = NULL;
    return ir_check(g->b, ir_add_param(block, type, &param)) ? param : NULL;
}

static value_list joined(op_grad *g, const ir_op *op, value_list more) {
    value_list all = {0};
    for (int i = 0; i < op->in_count; i++) region_push(g, &all, op->in[i]);
    LIST_EACH(value, &more) region_push(g, &all, *value);
    return all;
}

void region_return_more(op_grad *g, ir_block *region, value_list more) {
    value_list all = joined(g, region->last, more);
    pass_set_results(g->b, region, all.items, (int)all.count);
}

ir_op *region_op_extend(op_grad *g, value_list more_operands) {
    value_list operands = joined(g, g->op, more_operands), results = {0};
    ir_builder before = ir_builder_before(g->op);
    ir_op *op =
        g->b->error ? NULL : pass_rebuild(&before, g->op, operands.items, (int)operands.count);
    for (int i = 0; op && i < g->op->out_count; i++) region_push(g, &results, &op->out[i]);
    if (!ir_check(g->b, ir_finish(&before))) return NULL;
    pass_replace_op(g->op, results.items);
    return op;
}

bool backward_start(op_grad *g, ir_block *forward, backward_region *out) {
    *out = (backward_region){g, forward, {.origin = g->op->origin}};
    return ir_check(g->b, ir_block_new(forward->func, &out->b.block));
}

void backward_redirect(const backward_region *r, ir_value *forward, ir_value *own) {
    for (ir_use *use = forward->uses, *next; use && own; use = next) {
        next = use->next;
        if (use->op->block == r->b.block) ir_set_operand(use->op, use->index, own);
    }
}

static bool only_measures(const ir_op *op) {
    return op->def == &op_shape || op->def == &op_size || op->def == &op_rank ||
           op->def == &op_tensor_list_length;
}

static void hand_over(backward_region *r, ir_value *value, pointer_map *seen, value_list *needed) {
    const tensor *constant = value->type.value ?: ir_constant_of(value);
    if (constant) {
        ir_builder start = {.block = r->b.block, .before = r->b.block->first};
        backward_redirect(r, value, ir_constant(&start, constant));
        ir_check(r->g->b, ir_finish(&start));
    } else if (!pointer_map_get(seen, value)) {
        ir_check(r->g->b, pointer_map_put(seen, value, value));
        region_push(r->g, needed, value);
    }
}

value_list backward_finish(backward_region *r, value_list results) {
    value_list needed = {0};
    pointer_map seen = {0};
    ir_block *block = r->b.block;
    if (!r->g->b->error) ir_build(&r->b, &op_return, NULL, results.items, (int)results.count);
    if (!ir_check(r->g->b, ir_finish(&r->b))) return needed;
    pass_erase_dead_ops(block);
    IR_EACH_OP(op, block) {
        if (only_measures(op) && op->in[0]->block == r->forward) {
            ir_move(op, r->forward, r->forward->last);
            continue;
        }
        for (int i = 0; i < op->in_count; i++)
            if (op->in[i]->block == r->forward) hand_over(r, op->in[i], &seen, &needed);
    }
    arena_free(&seen.arena);
    return needed;
}
