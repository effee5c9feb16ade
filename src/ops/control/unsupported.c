#include "ops/control/unsupported.h"

#include "ops/ops.h"

static tufa_status *unsupported_eval(op_call *call) {
    const unsupported_attrs *attrs = call->attrs;
    return status_unimplemented("op %s is not supported", attrs->op.data);
}

#define UNSUPPORTED                                                                          \
    .inputs = OP_ARGS(ARG("inputs", 0, ARG_LIST)),                                           \
    .outputs = OP_ARGS(ARG("outputs", 0, ARG_LIST, ARG_LENGTH(unsupported_attrs, results))), \
    .attrs = OP_ATTRS(unsupported_attrs, OP_ATTR(unsupported_attrs, op),                     \
                      OP_ATTR(unsupported_attrs, results)),                                  \
    .eval = unsupported_eval

/* For a node that is wanted only for its results. */
const op_def op_unsupported = {
    .name = "_Unsupported", UNSUPPORTED, .traits = OP_DYNAMIC | OP_READS_STATE};

/* For one that is a target, or that a control edge leads from. */
const op_def op_unsupported_effect = {
    .name = "_UnsupportedEffect", UNSUPPORTED, .traits = OP_DYNAMIC | OP_WRITES_STATE};
