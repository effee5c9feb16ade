#include "ir/verify.h"

#include "ir/infer.h"

#define ENSURE(condition, ...)                                 \
    do {                                                       \
        if (!(condition)) return status_internal(__VA_ARGS__); \
    } while (0)

static tufa_status *verify_block(const ir_block *block, bool may_not_run);

/* Adds the number of the value's uses to *count. */
static tufa_status *verify_uses(const ir_value *value, const ir_block *block, int64_t *count) {
    ENSURE(value->block == block, "a value names the wrong block");
    ir_use *const *link = &value->uses;
    IR_EACH_USE(use, value) {
        ENSURE(use->op->block, "a value is used by an erased %s", use->op->def->name);
        ENSURE(use->op->block == block, "a value is used outside its block");
        ENSURE(use->link == link && use == &use->op->uses[use->index] &&
                   use->op->in[use->index] == value,
               "a use list is broken");
        link = &use->next;
        ++*count;
    }
    return NULL;
}

static bool is_param_of(const ir_value *value, const ir_block *block) {
    return value->index < block->param_count && block->params[value->index] == value;
}

static tufa_status *verify_operands(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++) {
        const ir_value *value = op->in[i];
        ENSURE(value, "operand %d is missing", i);
        ENSURE(value->op ? value->op->block == op->block : is_param_of(value, op->block),
               "operand %d is not defined in this block", i);
        ENSURE(!value->op || value->op->id < op->id, "operand %d is defined after its use", i);
    }
    return NULL;
}

static tufa_status *verify_dtypes(const ir_op *op, mem_arena *scratch) {
    op_types types;
    TRY(ir_op_types(op, scratch, &types));
    TRY(op_infer_dtypes(&types));
    for (int i = 0; i < op->out_count; i++) {
        tufa_dtype expected = types.out[i].dtype, actual = op->out[i].type.dtype;
        ENSURE(!expected || expected == actual, "result %d is %s, but should be %s", i,
               dtype_name(actual), dtype_name(expected));
    }
    return NULL;
}

static tufa_status *verify_op(const ir_op *op, const ir_block *block, int64_t *use_count) {
    ENSURE(op->block == block && (op->next ? op->next->previous : block->last) == op,
           "the list of ops is broken");
    ENSURE(op->def != &op_return || !op->next, "ops follow the Return");
    TRY(verify_operands(op));
    for (int i = 0; i < op->out_count; i++) TRY(verify_uses(&op->out[i], block, use_count));
    for (int r = 0; r < op->region_count; r++)
        ENSURE(op->regions[r]->parent == op && op->regions[r]->func == block->func,
               "region %d names the wrong owner", r);
    mem_arena scratch = {0};
    tufa_status *error = verify_dtypes(op, &scratch);
    arena_free(&scratch);
    return error;
}

static tufa_status *verify_block(const ir_block *block, bool may_not_run) {
    ENSURE(ir_return_of(block), "a block does not end with a Return");
    int64_t use_count = 0, operand_count = 0;
    for (int i = 0; i < block->param_count; i++) {
        ENSURE(block->params[i]->index == i, "parameter %d has the wrong index", i);
        TRY(verify_uses(block->params[i], block, &use_count));
    }
    IR_EACH_OP(op, block) {
        TRY(ir_blame(op, verify_op(op, block, &use_count)));
        if (op->faulty && !may_not_run) TRY(ir_fault(op));
        bool conditional = may_not_run || op->def->traits & OP_CONDITIONAL;
        for (int r = 0; r < op->region_count; r++)
            TRY(ir_blame(op, verify_block(op->regions[r], conditional)));
        operand_count += op->in_count;
    }
    ENSURE(use_count == operand_count, "an operand is missing from its use list");
    return NULL;
}

tufa_status *ir_verify(ir_func *func) {
    ir_number(func->body);
    return verify_block(func->body, false);
}
