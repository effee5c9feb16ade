/* Ops that report a tensor's shape. */
#include "ops/ops.h"

typedef struct {
    tufa_dtype out_type;
} shape_attrs;

static tufa_status *shape_shape(const op_types *t) {
    int rank = t->in[0].shape.rank;
    t->out[0].shape = SHAPE(rank == RANK_UNKNOWN ? DIM_UNKNOWN : rank);
    return NULL;
}

static void shape_contents(const op_types *t, int64_t *elements) {
    for (int i = 0; i < t->in[0].shape.rank; i++) elements[i] = t->in[0].shape.dims[i];
}

static tufa_status *shape_eval(op_call *call) {
    const tensor_shape *shape = &call->in[0].shape;
    for (int i = 0; i < shape->rank; i++)
        REQUIRE(call->out[0].dtype == TUFA_I64 || shape->dims[i] <= INT32_MAX,
                "shape %s does not fit in int32", SHAPE_TEXT(shape));
    tensor_store_ints(&call->out[0], 0, shape->rank, shape->dims);
    return NULL;
}

const op_def op_shape = {
    .name = "Shape",
    .inputs = OP_ARGS(ARG("input")),
    .outputs = OP_ARGS(ARG("output", DTYPES_INDEX, 0, ARG_DTYPE(shape_attrs, out_type))),
    .attrs = OP_ATTRS(shape_attrs, OP_ATTR(shape_attrs, out_type, TUFA_I32)),
    .traits = OP_SHAPE_ONLY | OP_ANY_RANK,
    .shape = shape_shape,
    .contents = shape_contents,
    .eval = shape_eval,
};
