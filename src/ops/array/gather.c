/* Ops that pick out rows by index. */
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/grad.h"

typedef struct {
    int batch_dims, axis;
} gather_axes;

static tufa_status *gather_resolve(const gather_attrs *attrs, int params_rank, int indices_rank,
                                   const tensor *axis, gather_axes *out) {
    TRY(operand_axis(axis, params_rank, &out->axis));
    int64_t batch_dims = attrs->batch_dims + (attrs->batch_dims < 0 ? indices_rank : 0);
    REQUIRE(batch_dims >= 0 && batch_dims <= int_min(indices_rank, out->axis),
            "batch_dims %" PRId64 " does not suit axis %d and indices of rank %d",
            attrs->batch_dims, out->axis, indices_rank);
    out->batch_dims = (int)batch_dims;
    return NULL;
}

static tufa_status *gather_shape(const op_types *t) {
    const tensor_shape *params = &t->in[0].shape, *indices = &t->in[1].shape;
    tensor_shape *shape = &t->out[0].shape;
    gather_axes axes;
    TRY(gather_resolve(t->attrs, params->rank, indices->rank, t->in[2].value, &axes));
    TRY(shape_from_dims(params->dims, axes.axis, shape));
    for (int i = 0; i < axes.batch_dims; i++) {
        REQUIRE(dim_compatible(params->dims[i], indices->dims[i]),
                "params %s and indices %s differ in batch axis %d", SHAPE_TEXT(params),
                SHAPE_TEXT(indices), i);
        shape->dims[i] = dim_merge(params->dims[i], indices->dims[i]);
    }
    TRY(shape_append_range(shape, indices, axes.batch_dims, indices->rank));
    return shape_append_range(shape, params, axes.axis + 1, params->rank);
}

static tufa_status *gather_eval(op_call *call) {
    const tensor *params = &call->in[0], *indices = &call->in[1];
    gather_axes axes;
    row_list list;
    TRY(gather_resolve(call->attrs, params->shape.rank, indices->shape.rank, &call->in[2], &axes));
    TRY(rows_by_index(indices, &params->shape, axes.axis, call->scratch, &list));
    int64_t batches = shape_product(&params->shape, 0, axes.batch_dims);
    int64_t tables = shape_product(&params->shape, axes.batch_dims, axes.axis);
    int64_t table_length = params->shape.dims[axes.axis] * list.row_length;
    list.count /= batches;
    for (int64_t batch = 0; batch < batches; batch++, list.rows += list.count)
        for (int64_t table = batch * tables; table < (batch + 1) * tables; table++)
            rows_gather(&list, dtype_size(params->dtype),
                        tensor_at(&call->out[0], table * list.count * list.row_length),
                        tensor_at(params, table * table_length));
    return NULL;
}

#define GATHER_INPUTS(indices_flags)           \
    ARG("params", 0, ARG_T | ARG_MIN_RANK(1)), \
        ARG("indices", DTYPES_INDEX | DTYPE(I16), indices_flags)

/* A lookup of whole rows, as in an embedding, needs no position for each element. */
static void gather_grad(op_grad *g) {
    const tensor *axis = g->x[2]->type.value;
    if (!axis || axis->count != 1 || tensor_int(axis, 0) != 0) grad_by_moves(g);
    else
        g->dx[0] = MAKE(unsorted_segment_sum, g->dy[0], g->x[1], grad_dim_of(g, g->x[0], INT32(0)));
}

const op_def op_gather = {
    .name = "GatherV2",
    .inputs = OP_ARGS(GATHER_INPUTS(0), ARG("axis", DTYPES_INDEX, ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(gather_attrs, OP_ATTR(gather_attrs, batch_dims, 0)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = gather_shape,
    .eval = gather_eval,
    .grad = gather_grad,
};

static void gather_v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    results[0] = IR_BUILD(b, &op_gather, NULL, op->in[0], op->in[1], ir_scalar(b, TUFA_I32, 0));
}

const op_def op_gather_v1 = {
    .name = "Gather",
    .inputs = OP_ARGS(GATHER_INPUTS(0)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .expand = gather_v1_expand,
};

static tufa_status *gather_nd_shape(const op_types *t) {
    return rows_shape(&t->in[1].shape, &t->in[0].shape, &t->out[0].shape);
}

static tufa_status *gather_nd_eval(op_call *call) {
    const tensor *params = &call->in[0];
    row_list list;
    TRY(rows_by_tuple(&call->in[1], &params->shape, call->attrs, call->scratch, &list));
    rows_gather(&list, dtype_size(params->dtype), call->out[0].data, params->data);
    return NULL;
}

const op_def op_gather_nd = {
    .name = "GatherNd",
    .inputs = OP_ARGS(GATHER_INPUTS(ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = INDEX_POLICY_ATTRS,
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = gather_nd_shape,
    .eval = gather_nd_eval,
    .grad = grad_by_moves,
};

#define WRAP(type)                                                               \
    do {                                                                         \
        const type *in = call->in[0].data, size = *(type *)call->in[1].data;     \
        type *out = call->out[0].data;                                           \
        for (int64_t i = 0, count = call->out[0].count; i < count; i++)          \
            out[i] = (type)((uint64_t)in[i] + (uint64_t)(in[i] < 0 ? size : 0)); \
    } while (0)

static tufa_status *wrap_indices_eval(op_call *call) {
    if (call->in[0].dtype == TUFA_I32) WRAP(int32_t);
    else WRAP(int64_t);
    return NULL;
}

/* Adds `size` to the indices that are negative. */
const op_def op_wrap_indices = {
    .name = "_WrapIndices",
    .inputs = OP_ARGS(ARG("indices", DTYPES_INDEX, ARG_T), ARG("size", 0, ARG_T | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = wrap_indices_eval,
};
