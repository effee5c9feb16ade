#include "passes/support/region.h"

#include "ops/ops.h"

bool pass_replace_op(ir_op *op, ir_value *const *results) {
    for (int i = 0; i < op->out_count; i++)
        if (results[i]) ir_replace(&op->out[i], results[i]);
    op->def = &op_no_op;
    op->region_count = 0;
    return true;
}

bool pass_inline_region(ir_op *op, ir_block *region, int first) {
    ir_op *returned = ir_return_of(region);
    for (int i = 0; i < region->param_count; i++) ir_replace(region->params[i], op->in[first + i]);
    while (region->first != returned) ir_move(region->first, op->block, op);
    pass_replace_op(op, returned->in);
    ir_erase(returned);
    return true;
}

void pass_set_results(ir_builder *b, ir_block *block, ir_value *const *results, int count) {
    if (b->error) return;
    ir_erase(ir_return_of(block));
    ir_builder end = ir_builder_at_end(block);
    ir_build(&end, &op_return, NULL, results, count);
    ir_check(b, ir_finish(&end));
}

ir_op *pass_rebuild(ir_builder *b, const ir_op *op, ir_value *const *in, int in_count) {
    return ir_build_with_regions(b, op->def, op->attrs, in, in_count, op->regions,
                                 op->region_count);
}
