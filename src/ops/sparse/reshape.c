/* Ops that give a sparse tensor's entries other indices, or another order. */
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

static tufa_status *reshape_shape(const op_types *t) {
    TRY(op_expect_shape(t, 0, &SHAPE(DIM_UNKNOWN, t->in[1].shape.dims[0])));
    t->out[0].shape = SHAPE(t->in[0].shape.dims[0], t->in[2].shape.dims[0]);
    t->out[1].shape = t->in[2].shape;
    return NULL;
}

/* Leaves out the dimension at `skipped`. */
static tufa_status *dense_size(const tensor_shape *shape, int skipped, int64_t *out) {
    *out = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        REQUIRE(axis == skipped || (shape->dims[axis] >= 0 &&
                                    !__builtin_mul_overflow(*out, shape->dims[axis], out)),
                "shape %s is negative or too large", SHAPE_TEXT(shape));
    return NULL;
}

static tufa_status *resolve_new_shape(const tensor_shape *from, tensor_shape *to, int64_t *size) {
    int missing = to->rank - 1;
    while (missing >= 0 && to->dims[missing] != -1) missing--;
    int64_t given;
    TRY(dense_size(from, -1, size));
    TRY(dense_size(to, missing, &given));
    REQUIRE(missing < 0 ? given == *size : given > 0 && *size % given == 0,
            "cannot reshape %s to %s", SHAPE_TEXT(from), SHAPE_TEXT(to));
    if (missing >= 0) to->dims[missing] = *size / given;
    return NULL;
}

static tufa_status *reshape_eval(op_call *call) {
    tensor_shape from, to;
    int64_t size, count = call->in[0].shape.dims[0];
    TRY(shape_from_dims(call->in[1].data, call->in[1].count, &from));
    TRY(shape_from_dims(call->in[2].data, call->in[2].count, &to));
    TRY(resolve_new_shape(&from, &to, &size));
    tensor_store_ints(&call->out[1], 0, to.rank, to.dims);
    if (shape_same(&from, &to)) {
        mem_copy(call->out[0].data, call->in[0].data, tensor_bytes(&call->out[0]));
        return NULL;
    }
    sparse_tensor s = {
        .count = count, .rank = from.rank, .indices = call->in[0].data, .dims = from.dims};
    TRY(sparse_check_bounds(&s));
    int64_t *index = call->out[0].data;
    for (int64_t entry = 0; entry < count; entry++, index += to.rank) {
        int64_t position = sparse_position(sparse_index(&s, entry), &from);
        for (int axis = to.rank - 1; axis >= 0; position /= to.dims[axis--])
            index[axis] = position % to.dims[axis];
    }
    return NULL;
}

const op_def op_sparse_reshape = {
    .name = "SparseReshape",
    .inputs = OP_ARGS(SPARSE_INDICES("input_indices"), SPARSE_SHAPE("input_shape"),
                      SPARSE_SHAPE("new_shape")),
    .outputs = OP_ARGS(SPARSE_INDICES("output_indices"), SPARSE_SHAPE("output_shape")),
    .traits = OP_SYMBOLIC,
    .shape = reshape_shape,
    .eval = reshape_eval,
};

static tufa_status *reorder_eval(op_call *call) {
    sparse_tensor s;
    TRY(sparse_at(call->in, &s));
    TRY(sparse_sort(call, &s));
    return sparse_output(call, 0, 1, &s);
}

const op_def op_sparse_reorder = {
    .name = "SparseReorder",
    .inputs = OP_ARGS(SPARSE_ARGS("input_", DTYPES_SPARSE)),
    .outputs = OP_ARGS(SPARSE_INDICES("output_indices"), SPARSE_VALUES("output_values", 0)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = sparse_same_rank,
    .eval = reorder_eval,
    .grad = grad_by_moves,
};
