/* The same bytes as another dtype. The last axis takes up any difference in size. */
#include "ops/array/attrs.h"
#include "ops/ops.h"

static tufa_status *bitcast_shape(const op_types *t) {
    int64_t from = (int64_t)dtype_size(t->in[0].dtype), to = (int64_t)dtype_size(t->out[0].dtype);
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    if (from >= to) return from == to ? NULL : shape_append(shape, from / to);
    REQUIRE(dim_compatible(shape_last(shape), to / from),
            "the last axis of shape %s must have length %" PRId64 " to make one %s",
            SHAPE_TEXT(shape), to / from, dtype_name(t->out[0].dtype));
    shape->rank--;
    return NULL;
}

static tufa_status *bitcast_eval(op_call *call) {
    memcpy(call->out[0].data, call->in[0].data, tensor_bytes(&call->in[0]));
    return NULL;
}

const op_def op_bitcast = {
    .name = "Bitcast",
    .inputs = OP_ARGS(ARG("input", DTYPES_PLAIN)),
    .outputs =
        OP_ARGS(ARG("output", DTYPES_NUMBER | DTYPES_QUANTIZED, 0, ARG_DTYPE(bitcast_attrs, type))),
    .attrs = OP_ATTRS(bitcast_attrs, OP_ATTR(bitcast_attrs, type)),
    .traits = OP_SYMBOLIC,
    .shape = bitcast_shape,
    .eval = bitcast_eval,
};
