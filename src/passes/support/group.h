/* A few ops that are to become one step of a plan. */
#pragma once

#include "ops/control/fused.h"

/* Each op comes after those that it uses. */
typedef struct {
    ir_op *ops[FUSED_MAX_OPS];
    size_t count;
    int operands; /* as FUSED_MAX_OPERANDS counts them */
} op_group;

bool group_holds(const op_group *g, const ir_op *op);

/* These give false if the group is full. */
bool group_prepend(op_group *g, ir_op *op);
bool group_append(op_group *g, ir_op *op);

/* Takes in the elementwise ops of this shape whose results only the group uses. */
void group_take_sources(op_group *g, const tensor_shape *shape);
