/* Ops that pass their operands on unchanged. */
#include "ops/array/attrs.h"
#include "ops/grad.h"

#define IDENTITY_LIKE                                                                       \
    .inputs = OP_ARGS(ARG("input", 0, ARG_T)), .outputs = OP_ARGS(ARG("output", 0, ARG_T)), \
    .traits = OP_VIEW | OP_ANY_RANK, .shape = op_same_shape

/* A PlaceholderWithDefault that is fed never reaches the IR. */
const op_def op_identity = {.name = "Identity", IDENTITY_LIKE, .grad = grad_identity};

const op_def op_stop_gradient = {.name = "StopGradient", IDENTITY_LIKE, .grad = grad_stop};

const op_def op_deep_copy = {
    .name = "DeepCopy",
    .inputs = OP_ARGS(ARG("x", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("y", 0, ARG_T)),
    .traits = OP_VIEW | OP_ANY_RANK,
    .shape = op_same_shape,
    .grad = grad_identity,
};

static tufa_status *ensure_shape_shape(const op_types *t) {
    const ensure_shape_attrs *attrs = t->attrs;
    return shape_merge(&t->in[0].shape, &attrs->shape, &t->out[0].shape);
}

const op_def op_ensure_shape = {
    .name = "EnsureShape",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(ensure_shape_attrs, OP_ATTR(ensure_shape_attrs, shape)),
    .traits = OP_VIEW | OP_ANY_RANK,
    .shape = ensure_shape_shape,
    .grad = grad_identity,
};

typedef struct {
    attr_dtypes T;
} identity_n_attrs;

static void identity_n_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    for (int i = 0; i < op->in_count; i++) results[i] = IR_BUILD(b, &op_identity, NULL, op->in[i]);
}

const op_def op_identity_n = {
    .name = "IdentityN",
    .inputs = OP_ARGS(ARG("input", 0, ARG_LIST, ARG_DTYPES(identity_n_attrs, T))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_LIST, ARG_DTYPES(identity_n_attrs, T))),
    .attrs = OP_ATTRS(identity_n_attrs, OP_ATTR(identity_n_attrs, T)),
    .expand = identity_n_expand,
};
