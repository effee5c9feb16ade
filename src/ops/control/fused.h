/* What a _Fused region holds, as the fuse pass and the planner agree.
 *
 * Its first op may be a producer: a matrix product, a convolution, a pool or a norm. The others are
 * elementwise ops with as many elements, and views. Only the last result leaves it, and that is
 * float32; those before it may be booleans. */
#pragma once

#include "ops/call.h"

/* The operands counted are those that the elementwise ops take from outside, scalars apart. */
enum { FUSED_MAX_OPS = 16, FUSED_MAX_OPERANDS = 7 };

/* True if the op has one result, and all its data is float32 of a static shape that is not empty.
 */
bool fused_is_float(const ir_op *op);

bool fused_is_producer(const ir_op *op);

/* The op's row of fused.def, or -1; and whether it has one, and dtypes and shapes to suit. */
int fused_row(const ir_op *op);
bool fused_is_elementwise(const ir_op *op);

/* A producer works on rows of `columns`. An operand that broadcasts to `result` is read with `step`
 * between rows, and as one value for each row if `splat`. False if no step describes it. */
bool fused_operand_layout(const tensor_shape *result, const tensor_shape *operand, int64_t columns,
                          int64_t *step, bool *splat);
