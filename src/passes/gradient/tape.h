/* What the parts of the gradient pass share. */
#pragma once

#include "base/list.h"
#include "ops/grad.h"
#include "passes/support/pointer_map.h"

typedef LIST(ir_value *) value_list;

/* Of a value that varies with a source. */
typedef struct {
    bool matters; /* an output varies with it */
    ir_value *sum; /* of the gradients that its users have given so far */
} tape_entry;

typedef struct gradient_tape {
    pointer_map entries; /* its arena is the pass's scratch */
    const char *label;
} gradient_tape;

/* Enters the values on the paths from the sources to the outputs, through regions too. */
tufa_status *tape_find_paths(gradient_tape *tape, ir_value *const *sources, int source_count,
                             ir_value *const *outputs, int output_count);

/* NULL for a value that is on no path. */
tape_entry *tape_on_path(const gradient_tape *tape, const ir_value *value);

/* Adds to a value's gradient, if it is on a path. `d` may be NULL. */
void tape_add(gradient_tape *tape, ir_builder *b, const ir_value *value, ir_value *d);
ir_value *tape_sum(const gradient_tape *tape, const ir_value *value);

/* Applies the rules of `last` and of the ops before it. They build with `b`, which may be in
 * another block, and yet use the values of this one. */
void tape_walk_back(gradient_tape *tape, ir_builder *b, ir_op *last);

/* Zeros for the gradient of a value. A variable's handle needs to be told the dtype. */
ir_value *tape_zeros(ir_builder *b, ir_value *value, tufa_dtype dtype);

/* ---- Regions ---- */

/* The block that computes a region's gradient. Errors go to the builder of the op's rule. */
typedef struct {
    op_grad *g;
    ir_block *forward;
    ir_builder b;
} backward_region;

bool backward_start(op_grad *g, ir_block *forward, backward_region *out);

/* Ends the block, and lists the values of the forward region that it needs. It gets constants of
 * its own, and shapes in place of the tensors that it only measures. */
value_list backward_finish(backward_region *r, value_list results);

/* Points the block's uses of a forward value at another. */
void backward_redirect(const backward_region *r, ir_value *forward, ir_value *own);

void region_push(op_grad *g, value_list *list, ir_value *value);
ir_value *region_param(op_grad *g, ir_block *block, ir_type type);

/* Gives a forward region more results. */
void region_return_more(op_grad *g, ir_block *region, value_list more);

/* Replaces the rule's op with one that has more operands, and the results that its regions now
 * give. The old op lasts until the rule returns. */
ir_op *region_op_extend(op_grad *g, value_list more_operands);

void gradient_of_branches(op_grad *g);
void gradient_of_loop(op_grad *g);
