#include "ir/clone.h"

static tufa_status *copy_name(const ir_block *from, ir_func *to, const char **name) {
    if (*name && from->func != to) TRY_ALLOC(*name = arena_strdup(&to->arena, *name));
    return NULL;
}

static tufa_status *clone_ops(const ir_block *from, ir_block *to, ir_value **copies) {
    ir_value **in = copies + from->value_count;
    for (int i = 0; i < from->param_count; i++) {
        TRY(ir_add_param(to, from->params[i]->type, &copies[i]));
        copies[i]->name = from->params[i]->name;
        TRY(copy_name(from, to->func, &copies[i]->name));
    }
    ir_builder b = ir_builder_at_end(to);
    for (const ir_op *op = from->first; op; op = op->next) {
        for (int i = 0; i < op->in_count; i++) in[i] = copies[op->in[i]->id];
        ir_op *copy = ir_clone_op(&b, op, in);
        if (!copy) break;
        for (int i = 0; i < op->out_count; i++) copies[op->out[i].id] = &copy->out[i];
    }
    return ir_finish(&b);
}

static tufa_status *clone_block(const ir_block *from, ir_block *to) {
    ir_value **copies;
    TRY_ALLOC(copies = mem_zalloc((size_t)(from->value_count + from->widest) * sizeof(ir_value *)));
    tufa_status *error = clone_ops(from, to, copies);
    mem_free(copies);
    return error;
}

static tufa_status *clone_op(ir_builder *b, const ir_op *op, ir_value *const *in, ir_op **out) {
    ir_func *func = b->block->func;
    ir_block **regions = NULL;
    if (op->region_count) TRY_NEW(regions, &func->arena, op->region_count);
    for (int i = 0; i < op->region_count; i++) {
        TRY(ir_block_new(func, &regions[i]));
        TRY(clone_block(op->regions[i], regions[i]));
    }
    ir_builder at = {.block = b->block, .before = b->before, .origin = op->origin};
    TRY(copy_name(op->block, func, &at.origin.node));
    TRY(copy_name(op->block, func, &at.origin.function));
    TRY(copy_name(op->block, func, &at.origin.device));
    *out =
        ir_build_with_regions(&at, op->def, op->attrs, in, op->in_count, regions, op->region_count);
    for (int i = 0; *out && i < op->out_count; i++) {
        (*out)->out[i].name = op->out[i].name;
        TRY(copy_name(op->block, func, &(*out)->out[i].name));
    }
    return ir_finish(&at);
}

ir_op *ir_clone_op(ir_builder *b, const ir_op *op, ir_value *const *in) {
    ir_op *copy = NULL;
    return !b->error && ir_check(b, clone_op(b, op, in, &copy)) ? copy : NULL;
}

tufa_status *ir_clone_as_func(const ir_block *block, ir_func **out) {
    TRY(ir_func_new(block->func->name, block->func->budget, out));
    tufa_status *error = clone_block(block, (*out)->body);
    if (error) {
        ir_func_free(*out);
        *out = NULL;
        return error;
    }
    ir_number((*out)->body);
    return NULL;
}
