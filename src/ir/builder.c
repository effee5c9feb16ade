#include "ir/builder.h"

#include "base/caps.h"
#include "ir/infer.h"
#include "tensor/element.h"
#include "tensor/weight.h"

enum { OPS_PER_DEADLINE_CHECK = 64 };

bool ir_check(ir_builder *b, tufa_status *status) {
    if (b->error) tufa_status_free(status);
    else b->error = status;
    return !b->error;
}

tufa_status *ir_finish(ir_builder *b) {
    tufa_status *error = b->error;
    b->error = NULL;
    return error;
}

void *ir_alloc(ir_builder *b, int64_t count, size_t item_size) {
    void *room = arena_alloc(&b->block->func->arena, (size_t)count, item_size);
    return ir_check(b, room ? NULL : status_no_memory()) ? room : NULL;
}

static tufa_status *count_results(const ir_op *op, int *out) {
    const ir_op *returned = op->region_count ? op->regions[op->region_count - 1]->last : NULL;
    int64_t count = 0;
    for (int i = 0; i < op->def->outputs.count; i++) {
        const op_arg *arg = &op->def->outputs.args[i];
        int64_t length = op_arg_length(arg, op->attrs, returned ? returned->in_count : 0);
        REQUIRE(length >= 0 && length <= LIMIT_OP_RESULTS - count,
                "%s has %" PRId64 " tensors, but an op has from 0 to %d results", arg->name, length,
                LIMIT_OP_RESULTS);
        count += length;
    }
    *out = (int)count;
    return NULL;
}

static tufa_status *adopt_regions(ir_op *op, mem_arena *arena, ir_block *const *regions) {
    REQUIRE(!op->def->regions == !op->region_count, "%d is the wrong number of functions",
            op->region_count);
    if (op->region_count) TRY_NEW(op->regions, arena, op->region_count);
    for (int i = 0; i < op->region_count; i++) {
        if (!ir_return_of(regions[i])) return status_internal("a region has no Return");
        op->regions[i] = regions[i];
        regions[i]->parent = op;
    }
    return NULL;
}

static tufa_status *fill_op(ir_op *op, ir_func *func, const void *attrs, ir_value *const *in,
                            ir_block *const *regions) {
    mem_arena *arena = &func->arena;
    if (++func->ops_built > LIMIT_OPS)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "over the limit of %d ops", LIMIT_OPS);
    if (func->ops_built % OPS_PER_DEADLINE_CHECK == 0) TRY(caps_check_time());
    void *own = NULL;
    if (op->def->attrs.size)
        TRY(attrs ? attr_copy(&op->def->attrs, attrs, arena, &own)
                  : attr_defaults(&op->def->attrs, arena, &own));
    op->attrs = own;
    TRY(adopt_regions(op, arena, regions));
    TRY(count_results(op, &op->out_count));
    TRY_NEW(op->out, arena, op->out_count);
    TRY_NEW(op->in, arena, op->in_count);
    TRY_NEW(op->uses, arena, op->in_count);
    for (int i = 0; i < op->out_count; i++) op->out[i] = (ir_value){.op = op, .index = i};
    for (int i = 0; i < op->in_count; i++)
        if (!in[i]) return status_internal("operand %d is missing", i);
    for (int i = 0; i < op->in_count; i++) ir_set_operand(op, i, in[i]);
    return NULL;
}

ir_op *ir_build_with_regions(ir_builder *b, const op_def *def, const void *attrs,
                             ir_value *const *in, int in_count, ir_block *const *regions,
                             int region_count) {
    ir_op *op = ir_alloc(b, 1, sizeof *op);
    if (!op) return NULL;
    *op = (ir_op){
        .def = def, .origin = b->origin, .in_count = in_count, .region_count = region_count};
    if (!ir_check(b, ir_blame(op, fill_op(op, b->block->func, attrs, in, regions)))) return NULL;
    ir_move(op, b->block, b->before);
    return ir_check(b, ir_infer(op)) ? op : NULL;
}

ir_op *ir_build(ir_builder *b, const op_def *def, const void *attrs, ir_value *const *in,
                int in_count) {
    return ir_build_with_regions(b, def, attrs, in, in_count, NULL, 0);
}

ir_value *ir_constant(ir_builder *b, const tensor *value) {
    ir_const_attrs attrs = {0};
    if (b->error || !ir_check(b, weight_settle(b->block->func->budget, value, &attrs.value)))
        return NULL;
    ir_op *op = ir_build(b, &op_const, &attrs, NULL, 0);
    tensor_release(&attrs.value);
    return ir_result(op, 0);
}

static ir_value *constant_cast(ir_builder *b, tufa_dtype dtype, tensor wide) {
    tensor narrow = {0};
    if (!ir_check(b, tensor_alloc(NULL, dtype, &wide.shape, &narrow))) {
        tensor_release(&narrow);
        return NULL;
    }
    tensor_cast(&wide, &narrow);
    ir_value *value = ir_constant(b, &narrow);
    tensor_release(&narrow);
    return value;
}

ir_value *ir_scalar(ir_builder *b, tufa_dtype dtype, double value) {
    return constant_cast(b, dtype, tensor_borrow(TUFA_F64, SHAPE_SCALAR, &value));
}

ir_value *ir_ints(ir_builder *b, tufa_dtype dtype, tensor_shape shape, const int64_t *values) {
    return constant_cast(b, dtype, tensor_borrow(TUFA_I64, shape, values));
}
