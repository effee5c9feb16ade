/* Copying IR, within a function or into another. The source must be numbered, and is only read. */
#pragma once

#include "ir/builder.h"

/* A copy of the op, regions and all, over other operands. */
ir_op *ir_clone_op(ir_builder *b, const ir_op *op, ir_value *const *in);

/* A function of its own, numbered, with the same ops as the block. */
tufa_status *ir_clone_as_func(const ir_block *block, ir_func **out);
