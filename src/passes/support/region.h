/* Replacing whole ops and reshaping regions. */
#pragma once

#include "ir/builder.h"

/* Points the op's users at `results`, which may be NULL where it has none, and disarms it so that
 * it is dead whatever its effects. This and the next give true, for a visitor to return. */
bool pass_replace_op(ir_op *op, ir_value *const *results);

/* Replaces the op with one of its regions, whose parameters are the operands from `first` on. */
bool pass_inline_region(ir_op *op, ir_block *region, int first);

/* Gives the block another Return. */
void pass_set_results(ir_builder *b, ir_block *block, ir_value *const *results, int count);

/* A copy of the op over other operands, which takes over its regions. */
ir_op *pass_rebuild(ir_builder *b, const ir_op *op, ir_value *const *in, int in_count);
