#include "ir/ir.h"

#include "base/list.h"

static tufa_status *const_shape(const op_types *t) {
    t->out[0] = ir_type_of_tensor(&((const ir_const_attrs *)t->attrs)->value);
    return NULL;
}

const op_def op_const = {
    .name = "Const",
    .outputs = OP_ARGS(ARG("output")),
    .attrs = OP_ATTRS(ir_const_attrs, OP_ATTR(ir_const_attrs, value)),
    .shape = const_shape,
};

const op_def op_return = {
    .name = "Return",
    .inputs = OP_ARGS(ARG("results", 0, ARG_LIST)),
};

static tufa_status *func_init(ir_func *func, const char *name) {
    TRY_ALLOC(func->name = arena_strdup(&func->arena, name));
    return ir_block_new(func, &func->body);
}

tufa_status *ir_func_new(const char *name, mem_budget *budget, ir_func **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    (*out)->budget = budget;
    tufa_status *error = func_init(*out, name);
    if (error) {
        ir_func_free(*out);
        *out = NULL;
    }
    return error;
}

void ir_func_free(ir_func *func) {
    if (func) arena_free(&func->arena);
    mem_free(func);
}

tufa_status *ir_block_new(ir_func *func, ir_block **out) {
    TRY_NEW(*out, &func->arena, 1);
    (*out)->func = func;
    return NULL;
}

tufa_status *ir_add_param(ir_block *block, ir_type type, ir_value **out) {
    mem_arena *arena = &block->func->arena;
    if (block->param_count == block->param_capacity) {
        size_t capacity = (size_t)block->param_capacity;
        TRY(list_grow(arena, &block->params, &capacity, sizeof(ir_value *)));
        block->param_capacity = (int)capacity;
    }
    TRY_NEW(*out, arena, 1);
    **out = (ir_value){.type = ir_type_plain(&type), .block = block, .index = block->param_count};
    block->params[block->param_count++] = *out;
    return NULL;
}

void ir_remove_param(ir_block *block, int index) {
    block->param_count--;
    for (int i = index; i < block->param_count; i++) {
        block->params[i] = block->params[i + 1];
        block->params[i]->index = i;
    }
}

void ir_set_operand(ir_op *op, int index, ir_value *value) {
    ir_use *use = &op->uses[index];
    if (op->in[index]) {
        *use->link = use->next;
        if (use->next) use->next->link = use->link;
    }
    op->in[index] = value;
    op->is_typed = false;
    if (!value) return;
    *use = (ir_use){.op = op, .index = index, .next = value->uses, .link = &value->uses};
    if (use->next) use->next->link = &use->next;
    value->uses = use;
}

void ir_replace(ir_value *old, ir_value *replacement) {
    if (old == replacement) return;
    while (old->uses) ir_set_operand(old->uses->op, old->uses->index, replacement);
    if (!replacement->name) replacement->name = old->name;
}

static void unlink_op(ir_op *op) {
    if (!op->block) return;
    *(op->previous ? &op->previous->next : &op->block->first) = op->next;
    *(op->next ? &op->next->previous : &op->block->last) = op->previous;
    op->block = NULL;
}

void ir_move(ir_op *op, ir_block *block, ir_op *before) {
    unlink_op(op);
    op->block = block;
    op->next = before;
    op->previous = before ? before->previous : block->last;
    *(op->previous ? &op->previous->next : &block->first) = op;
    *(before ? &before->previous : &block->last) = op;
    for (int i = 0; i < op->out_count; i++) op->out[i].block = block;
}

void ir_erase(ir_op *op) {
    for (int i = 0; i < op->in_count; i++) ir_set_operand(op, i, NULL);
    unlink_op(op);
}

bool ir_is_used(const ir_op *op) {
    for (int i = 0; i < op->out_count; i++)
        if (op->out[i].uses) return true;
    return false;
}

unsigned ir_effects(const ir_op *op) {
    unsigned effects = op->def->traits & OP_EFFECTS;
    for (int r = 0; r < op->region_count; r++)
        for (const ir_op *inner = op->regions[r]->first; inner; inner = inner->next)
            effects |= ir_effects(inner);
    return effects;
}

static void mark_last_use(ir_value *value) {
    ir_use *last = value->uses;
    for (ir_use *use = value->uses; use; use = use->next) {
        use->is_last = false;
        if (use->op == last->op ? use->index > last->index : use->op->id > last->op->id) last = use;
    }
    if (last) last->is_last = true;
}

void ir_number(ir_block *block) {
    block->value_count = block->op_count = block->widest = 0;
    for (int i = 0; i < block->param_count; i++) block->params[i]->id = block->value_count++;
    IR_EACH_OP(op, block) {
        op->id = block->op_count++;
        block->widest = (int)int_max(block->widest, op->in_count + op->out_count);
        for (int i = 0; i < op->out_count; i++) op->out[i].id = block->value_count++;
        for (int r = 0; r < op->region_count; r++) ir_number(op->regions[r]);
    }
    for (int i = 0; i < block->param_count; i++) mark_last_use(block->params[i]);
    IR_EACH_OP(op, block)
        for (int i = 0; i < op->out_count; i++) mark_last_use(&op->out[i]);
}

tufa_status *ir_blame(const ir_op *op, tufa_status *error) {
    if (!error) return NULL;
    if (op->origin.node)
        return status_wrap(error, "node \"%s\" (%s)", op->origin.node, op->def->name);
    /* A region that a pass made is no part of the user's model; the op within has been named. */
    return op->region_count ? error : status_wrap(error, "%s", op->def->name);
}
