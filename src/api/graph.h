/* IR as a graph for people to look at. */
#pragma once

#include "api/tooling.h"
#include "ops/ops.h"

static inline bool api_is_variable(const ir_op *op) {
    return op && (op->def == &op_var_handle || op->def == &op_ref_variable);
}

/* Of a function that has no clusters. */
tufa_status *api_describe_graph(const ir_block *body, tooling_graph *out);
