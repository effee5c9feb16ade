/* Branches and loops.
 *
 * If and Case take a selector and then the arguments of their regions. While takes the arguments
 * of its two regions; its results are the arguments on which the condition first fails. */
#pragma once

#include "ops/call.h"

enum { WHILE_COND, WHILE_BODY };

typedef struct {
    tufa_dtype dtype;
    tensor_shape shape;
} fake_param_attrs;

/* The region of an If or Case that this plain selector picks. */
tufa_status *flow_choose(const ir_op *op, const tensor *selector, ir_block **out);

/* Whether a plain tensor counts as true: a scalar if it is not zero or "", any other if it is not
 * empty. */
tufa_status *flow_truth(const tensor *t, bool *out);

/* True if the body of a While hands this argument on unchanged. */
bool flow_is_invariant(const ir_op *loop, int index);
