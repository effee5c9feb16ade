/* Ops that look at part of a variable. A read shares the elements, so each is a read and then the
 * op for plain tensors. */
#include "ops/state/gather.h"

#include "ops/array/attrs.h"
#include "ops/ops.h"
#include "ops/state/variable.h"

static ir_value *read_whole(ir_builder *b, const ir_op *op) {
    variable_read_attrs read = {op->out[0].type.dtype};
    return IR_BUILD(b, &op_read_variable, &read, op->in[0]);
}

static void resource_gather_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    gather_attrs gather = {((const resource_gather_attrs *)op->attrs)->batch_dims};
    if (gather.batch_dims < 0) ir_check(b, status_invalid("batch_dims is negative"));
    ir_value *axis = ir_ints(b, TUFA_I32, SHAPE_SCALAR, &gather.batch_dims);
    results[0] = IR_BUILD(b, &op_gather, &gather, read_whole(b, op), op->in[1], axis);
}

#define GATHERS_FROM_VARIABLE(attrs)                                                   \
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE)), ARG("indices", DTYPES_INDEX)), \
    .outputs = OP_ARGS(ARG("output", 0, 0, ARG_DTYPE(attrs, dtype))), .traits = OP_READS_STATE

const op_def op_resource_gather = {
    .name = "ResourceGather",
    .attrs = OP_ATTRS(resource_gather_attrs, OP_ATTR(resource_gather_attrs, dtype),
                      OP_ATTR(resource_gather_attrs, batch_dims, 0)),
    .expand = resource_gather_expand,
    GATHERS_FROM_VARIABLE(resource_gather_attrs),
};

static void resource_gather_nd_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    results[0] = IR_BUILD(b, &op_gather_nd, NULL, read_whole(b, op), op->in[1]);
}

const op_def op_resource_gather_nd = {
    .name = "ResourceGatherNd",
    .attrs = OP_ATTRS(variable_read_attrs, OP_ATTR(variable_read_attrs, dtype)),
    .expand = resource_gather_nd_expand,
    GATHERS_FROM_VARIABLE(variable_read_attrs),
};
