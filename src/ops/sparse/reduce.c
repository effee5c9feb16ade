/* Reductions and softmax over a sparse tensor's entries. Absent ones take no part. */
#include <math.h>

#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

typedef struct {
    bool keep_dims;
} reduce_attrs;

/* Drops the reduced axes from the indices and the shape, or makes them of length 1. */
static tufa_status *project(const op_call *call, sparse_tensor *s, tensor_shape *shape) {
    bool keep_dims = ((const reduce_attrs *)call->attrs)->keep_dims, reduced[LIMIT_RANK] = {0};
    for (int64_t i = 0; i < call->in[3].count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(&call->in[3], i), s->rank, &axis), "reduction_axes");
        reduced[axis] = true;
    }
    *shape = SHAPE_SCALAR;
    for (int axis = 0; axis < s->rank; axis++)
        if (keep_dims || !reduced[axis])
            shape->dims[shape->rank++] = reduced[axis] ? 1 : s->dims[axis];
    int64_t *indices, written = 0;
    TRY(sparse_edit_indices(call, s, &indices));
    for (int64_t entry = 0; entry < s->count; entry++)
        for (int axis = 0; axis < s->rank; axis++)
            if (keep_dims || !reduced[axis])
                indices[written++] = reduced[axis] ? 0 : sparse_index(s, entry)[axis];
    s->rank = shape->rank, s->dims = shape->dims;
    return NULL;
}

/* *out has one entry for each group, and borrows *shape. */
static tufa_status *reduce(const op_call *call, tensor_shape *shape, sparse_tensor *out) {
    TRY(sparse_at(call->in, out));
    TRY(sparse_check_bounds(out));
    TRY(project(call, out, shape));
    TRY(sparse_sort(call, out));
    int64_t *firsts, count = 0;
    TRY_NEW(firsts, call->scratch, out->count);
    for (sparse_groups g = {.sides = {*out}, .depth = out->rank}; sparse_next_group(&g);) {
        firsts[count++] = g.begin[0];
        for (int64_t entry = g.begin[0] + 1; entry < g.end[0]; entry++)
            TRY(combine_run(combine_kind_of(call), &out->values, g.begin[0], &out->values, entry,
                            1));
    }
    return sparse_pick(call, firsts, count, out);
}

static tufa_status *reduce_shape(const op_types *t) {
    REQUIRE(t->in[3].shape.rank <= 1, "reduction_axes must be a scalar or a vector");
    return sparse_expect(t, 0);
}

static tufa_status *reduce_to_dense_eval(op_call *call) {
    tensor_shape shape;
    sparse_tensor s;
    TRY(reduce(call, &shape, &s));
    TRY(op_allocate(call, 0, &shape));
    tensor_zero(&call->out[0]);
    for (int64_t entry = 0; entry < s.count; entry++)
        TRY(combine_run(COMBINE_ASSIGN, &call->out[0],
                        sparse_position(sparse_index(&s, entry), &shape), &s.values, entry, 1));
    return NULL;
}

static tufa_status *reduce_to_sparse_eval(op_call *call) {
    tensor_shape shape;
    sparse_tensor s;
    TRY(reduce(call, &shape, &s));
    return sparse_output(call, 0, 1, &s);
}

/* For each entry of the op's sparse operand, the element of `dense` that it lies over. */
static ir_value *at_entries(op_grad *g, ir_value *dense) {
    return MAKE(sparse_dense_cwise_add, g->x[0], grad_zeros_like(g, g->x[1]), g->x[2], dense);
}

static ir_value *kept_sums(op_grad *g, ir_value *values, ir_value *axes) {
    return MAKE_WITH(sparse_reduce_sum, &(reduce_attrs){true}, g->x[0], values, g->x[2], axes);
}

static void sum_grad(op_grad *g) {
    g->dx[1] = at_entries(g, MAKE(reshape, g->dy[0], MAKE(shape, kept_sums(g, g->x[1], g->x[3]))));
}

#define REDUCES(kind)                                                                            \
    .inputs =                                                                                    \
        OP_ARGS(SPARSE_ARGS("input_", COMBINE_DTYPES(kind)), ARG("reduction_axes", DTYPE(I32))), \
    .attrs = OP_ATTRS(reduce_attrs, OP_ATTR(reduce_attrs, keep_dims, false)),                    \
    .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = reduce_shape, COMBINE_ROW(kind)
#define TO_DENSE .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .eval = reduce_to_dense_eval
#define TO_SPARSE .outputs = OP_ARGS(SPARSE_ARGS("output_", 0)), .eval = reduce_to_sparse_eval

const op_def op_sparse_reduce_sum = {
    .name = "SparseReduceSum", REDUCES(COMBINE_ADD), TO_DENSE, .grad = sum_grad};
const op_def op_sparse_reduce_max = {.name = "SparseReduceMax", REDUCES(COMBINE_MAX), TO_DENSE};
const op_def op_sparse_reduce_sum_sparse = {
    .name = "SparseReduceSumSparse", REDUCES(COMBINE_ADD), TO_SPARSE};
const op_def op_sparse_reduce_max_sparse = {
    .name = "SparseReduceMaxSparse", REDUCES(COMBINE_MAX), TO_SPARSE};

static tufa_status *softmax_shape(const op_types *t) {
    int64_t rank = t->in[2].shape.dims[0];
    REQUIRE(!dim_is_known(rank) || rank >= 2, "the sparse tensor must have rank 2 or more");
    t->out[0].shape = t->in[1].shape;
    return sparse_expect(t, 0);
}

/* As in TensorFlow, the result is in row-major order whatever the order of the input. */
static tufa_status *softmax_eval(op_call *call) {
    sparse_tensor s;
    double *x;
    TRY(sparse_at(call->in, &s));
    TRY(sparse_sort(call, &s));
    TRY(tensor_reals(&s.values, call->scratch, &x));
    for (sparse_groups g = {.sides = {s}, .depth = s.rank - 1}; sparse_next_group(&g);) {
        double largest = -INFINITY, sum = 0;
        for (int64_t i = g.begin[0]; i < g.end[0]; i++) largest = fmax(largest, x[i]);
        for (int64_t i = g.begin[0]; i < g.end[0]; i++) sum += x[i] = exp(x[i] - largest);
        for (int64_t i = g.begin[0]; i < g.end[0]; i++) x[i] /= sum;
    }
    tensor_store_reals(&call->out[0], 0, s.count, x);
    return NULL;
}

/* Like TensorFlow's, it takes the entries to be in order. */
static void softmax_grad(op_grad *g) {
    ir_value *y = g->op->out, *sums = kept_sums(g, TIMES(g->dy[0], y), INT32(-1));
    g->dx[1] = TIMES(y, MINUS(g->dy[0], at_entries(g, sums)));
}

const op_def op_sparse_softmax = {
    .name = "SparseSoftmax",
    .inputs = OP_ARGS(SPARSE_ARGS("sp_", DTYPES_FLOAT)),
    .outputs = OP_ARGS(SPARSE_VALUES("output", 0)),
    .traits = OP_SYMBOLIC,
    .shape = softmax_shape,
    .eval = softmax_eval,
    .grad = softmax_grad,
};
