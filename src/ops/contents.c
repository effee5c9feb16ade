#include "ops/contents.h"

#include "ir/infer.h"
#include "ops/interpret.h"

enum { MAX_TENSORS = IR_MAX_CONTENTS + 2 }; /* of a Concat or Split with an element in each */

static bool is_short(const ir_type *type) {
    return dtype_in(type->dtype, DTYPES_INDEX) && shape_is_static(&type->shape) &&
           shape_count(&type->shape) <= IR_MAX_CONTENTS;
}

static bool may_have_contents(const ir_op *op) {
    if (op->faulty || op->region_count || op->def->traits & OP_EFFECTS || !op->in_count ||
        !op->out_count || op->in_count > MAX_TENSORS || op->out_count > MAX_TENSORS)
        return false;
    for (int i = 0; i < op->out_count; i++)
        if (!is_short(&op->out[i].type)) return false;
    for (int i = 0; i < op->in_count; i++)
        if (ir_operand_arg(op, i)->flags & ARG_STATIC && !op->in[i]->type.value) return false;
    return true;
}

static tufa_status *set_value(ir_value *result, const tensor *wide) {
    mem_arena *arena = &result->block->func->arena;
    tensor *value;
    int64_t *room;
    TRY_NEW(value, arena, 1);
    TRY_NEW(room, arena, wide->count);
    *value = tensor_borrow(result->type.dtype, result->type.shape, room);
    tensor_cast(wide, value);
    result->type.value = value;
    return NULL;
}

/* False for a number that the coding clamped, or that the dtype would have wrapped. */
static bool is_faithful(int64_t element, tufa_dtype dtype) {
    if (dtype == TUFA_I32) return element >= INT32_MIN && element <= INT32_MAX;
    return element != INT64_MAX && element != DIM_LAST_SYMBOL + 1;
}

static tufa_status *set_contents(ir_value *result, int64_t *elements) {
    tensor coded = tensor_borrow(TUFA_I64, result->type.shape, elements);
    int64_t known = 0, unknown = 0;
    for (int64_t i = 0; i < coded.count; i++) {
        if (dim_is_known(elements[i]) && !is_faithful(elements[i], result->type.dtype))
            elements[i] = DIM_UNKNOWN;
        known += dim_is_known(elements[i]);
        unknown += elements[i] == DIM_UNKNOWN;
    }
    if (coded.count && known == coded.count) return set_value(result, &coded);
    if (unknown == coded.count) return NULL;
    TRY_ALLOC(result->type.contents =
                  arena_copy(&result->block->func->arena, elements, tensor_bytes(&coded)));
    return NULL;
}

static void load_contents(const ir_type *type, int64_t *elements) {
    int64_t count = shape_count(&type->shape);
    for (int64_t i = 0; i < count; i++) elements[i] = ir_type_element(type, i);
}

/* Runs the kernel, on plain elements or on coded ones. One that fails teaches nothing. */
static tufa_status *run_kernel(ir_op *op, tensor *in, bool coded) {
    tensor out[MAX_TENSORS];
    op_env env = {0};
    tufa_status *error = op_run(&env, op, in, out);
    if (error) return status_unless_harmless(error);
    for (int i = 0; i < op->out_count && !error; i++) {
        if (!coded) error = set_value(&op->out[i], &out[i]);
        else if (out[i].dtype == TUFA_I64) error = set_contents(&op->out[i], out[i].data);
    }
    op_release_all(out, op->out_count);
    return error;
}

static tensor borrow_value(const ir_type *type) {
    return tensor_borrow(type->dtype, type->shape, type->value->data);
}

static tufa_status *move_contents(ir_op *op) {
    int64_t elements[MAX_TENSORS][IR_MAX_CONTENTS];
    tensor in[MAX_TENSORS];
    bool informative = false;
    for (int i = 0; i < op->in_count; i++) {
        const ir_type *type = &op->in[i]->type;
        bool moved = ir_operand_arg(op, i)->flags & ARG_T;
        if (moved ? !is_short(type) : !type->value) return NULL;
        if (moved) load_contents(type, elements[i]);
        in[i] = moved ? tensor_borrow(TUFA_I64, type->shape, elements[i]) : borrow_value(type);
        informative |= moved && (type->value || type->contents);
    }
    return informative ? run_kernel(op, in, true) : NULL;
}

static tufa_status *ask_for_contents(ir_op *op) {
    ir_type in[MAX_TENSORS];
    int64_t elements[IR_MAX_CONTENTS];
    for (int i = 0; i < op->in_count; i++) in[i] = op->in[i]->type;
    load_contents(&op->out[0].type, elements);
    op->def->contents(&(op_types){op->def, op->attrs, in, &op->out[0].type, op->in_count, 1},
                      elements);
    return set_contents(op->out, elements);
}

static tufa_status *infer_contents(ir_op *op) {
    tensor in[MAX_TENSORS];
    int known = 0;
    for (; known < op->in_count && op->in[known]->type.value && is_short(&op->in[known]->type);
         known++)
        in[known] = borrow_value(&op->in[known]->type);
    if (known == op->in_count && !op->def->expand) return run_kernel(op, in, false);
    if (op->def->contents && op->out_count == 1) return ask_for_contents(op);
    if (op->def->traits & OP_MOVES && op->def->eval) return move_contents(op);
    if (!(op->def->traits & OP_VIEW) || !is_short(&op->in[0]->type)) return NULL;
    int64_t elements[IR_MAX_CONTENTS];
    load_contents(&op->in[0]->type, elements);
    return set_contents(op->out, elements);
}

/* Nothing tells an op when a parameter's type changes, or anything in its regions. */
static bool is_still_typed(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (!op->in[i]->op) return false;
    return op->is_typed && !op->region_count;
}

tufa_status *op_infer(ir_op *op) {
    if (is_still_typed(op)) return NULL;
    TRY(ir_infer(op));
    if (may_have_contents(op)) {
        TRY(infer_contents(op));
        for (int i = 0; i < op->out_count; i++)
            IR_EACH_USE(use, &op->out[i]) use->op->is_typed = false;
    }
    op->is_typed = true;
    return NULL;
}

tufa_status *op_infer_block(ir_block *block) {
    IR_EACH_OP(op, block) TRY(op_infer(op));
    return NULL;
}
