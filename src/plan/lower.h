/* Each way of turning ops into steps. A `takes_` function says whether its `lower_` applies. */
#pragma once

#include "plan/epilogue.h"

/* Producers. The chain is the elementwise ops that follow, and may be empty. */
tufa_status *lower_mat_mul(planner *p, const ir_op *op, plan_chain chain);
bool takes_winograd(const ir_op *op);
tufa_status *lower_winograd(planner *p, const ir_op *op, plan_chain chain);
bool takes_conv(const ir_op *op);
tufa_status *lower_conv(planner *p, const ir_op *op, plan_chain chain);
bool takes_transposed_conv(const ir_op *op);
tufa_status *lower_transposed_conv(planner *p, const ir_op *op, plan_chain chain);
bool takes_window(const ir_op *op);
bool takes_groups_of_one(const ir_op *op);
tufa_status *lower_window(planner *p, const ir_op *op, plan_chain chain);
tufa_status *lower_normalize(planner *p, const ir_op *op, plan_chain chain);

/* The ops of an _Attention region. */
tufa_status *lower_attention(planner *p, plan_chain region);

/* Elementwise ops with no producer. */
tufa_status *lower_map(planner *p, plan_chain chain);

/* These take no chain. */
tufa_status *lower_softmax(planner *p, const ir_op *op, plan_chain chain);
bool takes_reduce(const ir_op *op);
tufa_status *lower_reduce(planner *p, const ir_op *op, plan_chain chain);
bool takes_resize(const ir_op *op);
tufa_status *lower_resize(planner *p, const ir_op *op, plan_chain chain);

/* Transposes, slices, pads and the like, of any dtype. */
bool takes_move(const ir_op *op);
tufa_status *lower_move(planner *p, const ir_op *op);

/* For any dtype. */
tufa_status *lower_concat(planner *p, const ir_op *op);
tufa_status *lower_gather(planner *p, const ir_op *op);
tufa_status *lower_scan(planner *p, const ir_op *op);

/* All but the Return, once the parameters have their views. */
tufa_status *lower_block(planner *p, const ir_block *block);

/* The lowering of an op on quantized numbers, or NULL if it has none. */
typedef tufa_status *plan_lowering(planner *p, const ir_op *op);
plan_lowering *lite_lowering_of(const ir_op *op);

/* Any op, on its reference kernel. */
tufa_status *lower_reference(planner *p, const ir_op *op);
