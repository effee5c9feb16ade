/* Typing ops from their operands. */
#pragma once

#include "ir/ir.h"

/* Gives the op's results their types afresh. Wrong dtypes and arities are errors. Wrong shapes only
 * make the op `faulty`, because it may sit in a branch that never runs. */
tufa_status *ir_infer(ir_op *op);

/* The same for each op in turn, after the block's parameters have changed. */
tufa_status *ir_infer_block(ir_block *block);

/* The error that makes an op faulty. */
tufa_status *ir_fault(ir_op *op);

/* The op as its shape rule sees it, with copies of its types in `scratch`. */
tufa_status *ir_op_types(const ir_op *op, mem_arena *scratch, op_types *out);

/* For `infer_regions`: checks the region against the operands from `first` on, and gives its
 * parameters their shapes. */
tufa_status *ir_bind_params(ir_block *region, const ir_op *op, int first);

/* The same, and then infers the region. */
tufa_status *ir_infer_region_from(ir_block *region, const ir_op *op, int first);
