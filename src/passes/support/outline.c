#include "passes/support/outline.h"

typedef LIST(ir_value *) value_list;

tufa_status *outline_start(ir_block *block, mem_arena *scratch, outliner *out) {
    ir_number(block);
    *out = (outliner){.block = block, .scratch = scratch};
    TRY_NEW(out->inner, scratch, block->value_count);
    return NULL;
}

static tufa_status *bring_in(const outliner *o, ir_op *user, int index, value_list *operands) {
    ir_block *region = user->block;
    ir_value *outer = user->in[index];
    if (outer->block == region) return NULL;
    ir_value **inner = &o->inner[outer->id];
    if (!*inner || (*inner)->block != region) {
        ir_builder b = {.block = region, .before = user};
        if (ir_constant_of(outer)) *inner = ir_constant(&b, ir_constant_of(outer));
        else if (ir_check(&b, LIST_PUSH(o->scratch, operands, outer)))
            ir_check(&b, ir_add_param(region, outer->type, inner));
        TRY(ir_finish(&b));
    }
    ir_set_operand(user, index, *inner);
    return NULL;
}

static bool is_used_outside(const ir_value *value) {
    IR_EACH_USE(use, value)
        if (use->op->block != value->block) return true;
    return false;
}

static void replace_outside(ir_value *inner, ir_value *outer) {
    for (ir_use *use = inner->uses, *next; use; use = next) {
        next = use->next;
        if (use->op->block != inner->block) ir_set_operand(use->op, use->index, outer);
    }
    outer->id = inner->id;
}

tufa_status *outline(const outliner *o, ir_op *const *ops, size_t count, const op_def *def,
                     const void *attrs) {
    ir_builder outside = {.block = o->block, .before = ops[count - 1]->next};
    ir_block *region;
    value_list operands = {0}, results = {0};
    TRY(ir_block_new(o->block->func, &region));
    for (size_t i = 0; i < count; i++) {
        ir_move(ops[i], region, NULL);
        for (int j = 0; j < ops[i]->in_count; j++) TRY(bring_in(o, ops[i], j, &operands));
    }
    for (size_t i = 0; i < count; i++)
        for (ir_value *value = ops[i]->out; value < ops[i]->out + ops[i]->out_count; value++)
            if (is_used_outside(value)) TRY(LIST_PUSH(o->scratch, &results, value));

    ir_builder inside = ir_builder_at_end(region);
    ir_build(&inside, &op_return, NULL, results.items, (int)results.count);
    TRY(ir_finish(&inside));
    ir_op *whole = ir_build_with_regions(&outside, def, attrs, operands.items, (int)operands.count,
                                         &region, 1);
    if (!whole) return ir_finish(&outside);
    whole->id = ops[count - 1]->id;
    for (size_t i = 0; i < results.count; i++) replace_outside(results.items[i], &whole->out[i]);
    return NULL;
}
