#include "ops/ops.h"

#define IDENTITY_LIKE                                                                       \
    .inputs = OP_ARGS(ARG("input", 0, ARG_T)), .outputs = OP_ARGS(ARG("output", 0, ARG_T)), \
    .traits = OP_VIEW | OP_ANY_RANK, .shape = op_same_shape

/* A PlaceholderWithDefault that is fed never reaches the IR. */
const op_def op_identity = {
    .name = "Identity", .aliases = "Snapshot PlaceholderWithDefault", IDENTITY_LIKE};

const op_def op_stop_gradient = {
    .name = "StopGradient", .aliases = "PreventGradient", IDENTITY_LIKE};
