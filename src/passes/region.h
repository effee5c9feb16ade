/* Replacing whole ops. These give true, for a visitor to return. */
#pragma once

#include "ir/builder.h"

/* Points the op's users at `results`, and disarms it so that it is dead whatever its effects. */
bool pass_replace_op(ir_op *op, ir_value *const *results);

/* Replaces the op with one of its regions, whose parameters are the operands from `first` on. */
bool pass_inline_region(ir_op *op, ir_block *region, int first);
