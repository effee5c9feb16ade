#include "ir/infer.h"

/* `types` has room for the operands and then the results. */
static op_types view_of(const ir_op *op, ir_type *types) {
    for (int i = 0; i < op->in_count; i++) types[i] = op->in[i]->type;
    for (int i = 0; i < op->out_count; i++) types[op->in_count + i] = op->out[i].type;
    return (op_types){op->def, op->attrs, types, types + op->in_count, op->in_count, op->out_count};
}

tufa_status *ir_op_types(const ir_op *op, mem_arena *scratch, op_types *out) {
    ir_type *types;
    TRY_NEW(types, scratch, op->in_count + op->out_count);
    *out = view_of(op, types);
    return NULL;
}

static void set_type(ir_value *result, const ir_type *type) {
    const ir_type *old = &result->type;
    /* An op with regions gives its results their types afterwards. */
    if (result->op->region_count || old->dtype != type->dtype || old->value != type->value ||
        old->contents != type->contents || old->shape.rank != type->shape.rank ||
        memcmp(old->shape.dims, type->shape.dims,
               (size_t)int_max(type->shape.rank, 0) * sizeof(int64_t)))
        IR_EACH_USE(use, result) use->op->is_typed = false;
    result->type = *type;
}

static tufa_status *infer_with(ir_op *op, ir_type *room, tufa_status **fault) {
    op_types types = view_of(op, room);
    op->is_typed = false;
    TRY(op_infer_dtypes(&types));
    TRY(op_assume_ranks(op->def, op->attrs, room, op->in_count));
    *fault = op_infer_shapes(&types);
    op->faulty = *fault != NULL;
    for (int i = 0; i < op->out_count; i++) {
        ir_type unknown = {.dtype = types.out[i].dtype, .shape = SHAPE_UNKNOWN};
        set_type(&op->out[i], op->faulty ? &unknown : &types.out[i]);
    }
    return op->def->infer_regions ? op->def->infer_regions(op) : NULL;
}

static tufa_status *infer(ir_op *op, tufa_status **fault) {
    size_t count = (size_t)op->in_count + (size_t)op->out_count;
    ir_type few[6], *room = count <= COUNT_OF(few) ? few : mem_alloc(count * sizeof *room);
    *fault = NULL;
    TRY_ALLOC(room);
    tufa_status *error = infer_with(op, room, fault);
    if (room != few) mem_free(room);
    return ir_blame(op, error);
}

tufa_status *ir_infer(ir_op *op) {
    tufa_status *fault, *error = infer(op, &fault);
    if (!error) return status_unless_harmless(fault);
    tufa_status_free(fault);
    return error;
}

tufa_status *ir_fault(ir_op *op) {
    tufa_status *fault, *error = infer(op, &fault);
    if (!error) return ir_blame(op, fault);
    tufa_status_free(fault);
    return error;
}

tufa_status *ir_infer_block(ir_block *block) {
    IR_EACH_OP(op, block) TRY(ir_infer(op));
    return NULL;
}

tufa_status *ir_bind_params(ir_block *region, const ir_op *op, int first) {
    REQUIRE(region->param_count == op->in_count - first,
            "passes %d arguments to a function that takes %d", op->in_count - first,
            region->param_count);
    for (int i = 0; i < region->param_count; i++) {
        ir_type *param = &region->params[i]->type;
        const ir_type *operand = &op->in[first + i]->type;
        REQUIRE(!param->dtype || !operand->dtype || param->dtype == operand->dtype,
                "argument %d is %s, but the function takes %s", i, dtype_name(operand->dtype),
                dtype_name(param->dtype));
        *param = (ir_type){.dtype = operand->dtype ? operand->dtype : param->dtype,
                           .shape = operand->shape};
    }
    return NULL;
}

tufa_status *ir_infer_region_from(ir_block *region, const ir_op *op, int first) {
    TRY(ir_bind_params(region, op, first));
    return ir_infer_block(region);
}
