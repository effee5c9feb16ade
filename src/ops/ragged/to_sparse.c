/* A ragged tensor as a sparse one, with an entry for each element of its values. */
#include "ops/grad.h"
#include "ops/ragged/ragged.h"
#include "ops/sparse/sparse.h"

typedef struct {
    int64_t RAGGED_RANK;
} to_sparse_attrs;

static tufa_status *to_sparse_shape(const op_types *t) {
    int depth = t->in_count - 1;
    const tensor_shape *values = &t->in[depth].shape;
    tensor_shape dense;
    REQUIRE(depth > 0, "RAGGED_RANK must be positive");
    TRY(shape_of_rank(depth + values->rank, &dense));
    t->out[0].shape = SHAPE(shape_count(values), dense.rank);
    t->out[1].shape = SHAPE(shape_count(values));
    t->out[2].shape = SHAPE(dense.rank);
    return NULL;
}

static void bounding_shape(const ragged_tensor *r, int64_t *dims) {
    *dims++ = r->rows[0];
    for (int level = 0; level < r->depth; level++, dims++) {
        *dims = 0;
        for (int64_t row = 0; row < r->rows[level]; row++)
            *dims = int_max(*dims, r->splits[level][row + 1] - r->splits[level][row]);
    }
    for (int axis = 1; axis < r->values->shape.rank; axis++) *dims++ = r->values->shape.dims[axis];
}

static tufa_status *to_sparse_eval(op_call *call) {
    ragged_tensor r;
    sparse_tensor values;
    TRY(ragged_of(call->in, call->in_count - 1, call->scratch, &r));
    TRY(sparse_from_dense(call, r.values, &values));
    int64_t *index = call->out[0].data, parents[LIMIT_RANK] = {0};
    for (int64_t entry = 0; entry < values.count; entry++, index += r.depth + values.rank) {
        memcpy(index + r.depth, sparse_index(&values, entry), (size_t)values.rank * sizeof *index);
        /* Each level turns a row of the next into its parent and its place there. */
        for (int level = r.depth - 1; level >= 0; level--) {
            while (r.splits[level][parents[level] + 1] <= index[level + 1]) parents[level]++;
            index[level] = parents[level];
            index[level + 1] -= r.splits[level][parents[level]];
        }
    }
    mem_copy(call->out[1].data, r.values->data, tensor_bytes(r.values));
    bounding_shape(&r, call->out[2].data);
    return NULL;
}

const op_def op_ragged_tensor_to_sparse = {
    .name = "RaggedTensorToSparse",
    .inputs = OP_ARGS(RAGGED_SPLITS("rt_nested_splits", to_sparse_attrs, RAGGED_RANK),
                      ARG("rt_dense_values", DTYPES_RAGGED, ARG_T | ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(SPARSE_INDICES("sparse_indices"), SPARSE_VALUES("sparse_values", 0),
                       SPARSE_SHAPE("sparse_dense_shape")),
    .attrs = OP_ATTRS(to_sparse_attrs, OP_ATTR(to_sparse_attrs, RAGGED_RANK)),
    .traits = OP_SYMBOLIC,
    .shape = to_sparse_shape,
    .eval = to_sparse_eval,
    .grad = grad_by_moves,
};
