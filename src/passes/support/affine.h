/* Chains of float32 additions and multiplications by constants, worked out in double. */
#pragma once

#include "base/list.h"
#include "ir/builder.h"

/* x * scale + shift. Each is a float64 tensor, or holds nothing if it is left out. */
typedef struct {
    tensor scale, shift;
} affine_step;

typedef struct {
    mem_arena arena;
    LIST(affine_step) steps;
    /* How large a term may be, if merging would move it where it cancels against another. */
    double cancellation_limit;
} affine_chain;

/* If the op applies small, finite constants to one operand, gives that operand; else NULL. */
ir_value *affine_operand(const ir_op *op);

/* Adds such an op to the chain, merging it with the last step where that is accurate. */
tufa_status *affine_append(affine_chain *chain, const ir_op *op);

int64_t affine_op_count(const affine_chain *chain);

/* Builds the chain of Mul and AddV2 ops. */
ir_value *affine_build(ir_builder *b, const affine_chain *chain, ir_value *x);
