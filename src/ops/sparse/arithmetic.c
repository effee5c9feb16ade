/* Elementwise arithmetic of a sparse tensor with a dense one, or with another sparse one. */
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

static tufa_status *with_dense_shape(const op_types *t) {
    t->out[0].shape = t->in[1].shape;
    return sparse_expect(t, 0);
}

static tufa_status *with_dense_eval(op_call *call) {
    const tensor *dense = &call->in[3];
    sparse_tensor s;
    tensor_shape shape, both;
    TRY(sparse_at(call->in, &s));
    TRY(sparse_check_bounds(&s));
    TRY(shape_from_dims(s.dims, s.rank, &shape));
    TRY(shape_broadcast(&shape, &dense->shape, &both));
    REQUIRE(shape_same(&both, &shape), "dense has shape %s, which does not broadcast to %s",
            SHAPE_TEXT(&dense->shape), SHAPE_TEXT(&shape));
    int64_t strides[LIMIT_RANK];
    shape_broadcast_strides(&dense->shape, s.rank, strides);
    TRY(combine_all(COMBINE_ASSIGN, &call->out[0], &s.values));
    for (int64_t entry = 0; entry < s.count; entry++) {
        int64_t at = 0;
        for (int axis = 0; axis < s.rank; axis++)
            at += sparse_index(&s, entry)[axis] * strides[axis];
        TRY(combine_run(combine_kind_of(call), &call->out[0], entry, dense, at, 1));
    }
    return NULL;
}

static void with_dense_grad(op_grad *g) {
    const op_def *def = g->op->def;
    ir_value *indices = g->x[0], *shape = g->x[2], *dense = g->x[3], *d = g->dy[0];
    ir_value *zeros = MAKE(fill, grad_shape_of(g, g->x[1]), INT32(0));
    ir_value *positions =
        MAKE(sparse_dense_cwise_add, indices, zeros, shape, grad_positions(g, dense, INT32(0)));
    g->dx[1] = def == &op_sparse_dense_cwise_add
                   ? d
                   : IR_BUILD(g->b, def, NULL, indices, d, shape, CONJ(dense));
    if (def == &op_sparse_dense_cwise_mul) d = TIMES(d, CONJ(g->x[1]));
    if (def == &op_sparse_dense_cwise_div) d = MAKE(neg, TIMES(g->dx[1], CONJ(g->op->out)));
    g->dx[3] = grad_collect(g, d, positions, dense);
}

#define WITH_DENSE(kind)                                                          \
    .inputs = OP_ARGS(SPARSE_ARGS("sp_", DTYPES_NUMBER), ARG("dense", 0, ARG_T)), \
    .outputs = OP_ARGS(SPARSE_VALUES("output", 0)), .traits = OP_SYMBOLIC,        \
    .shape = with_dense_shape, .eval = with_dense_eval, .grad = with_dense_grad, COMBINE_ROW(kind)

const op_def op_sparse_dense_cwise_add = {.name = "SparseDenseCwiseAdd", WITH_DENSE(COMBINE_ADD)};
const op_def op_sparse_dense_cwise_mul = {.name = "SparseDenseCwiseMul", WITH_DENSE(COMBINE_MUL)};
const op_def op_sparse_dense_cwise_div = {.name = "SparseDenseCwiseDiv", WITH_DENSE(COMBINE_DIV)};

static tufa_status *merge_shape(const op_types *t) {
    TRY(sparse_expect(t, 3));
    TRY(op_expect_shape(t, 5, &t->in[2].shape));
    return sparse_same_rank(t);
}

/* The entries of either operand. picks[side] has each one's place there, or ROW_IGNORED. */
static tufa_status *merge_indices(const op_call *call, sparse_groups *g, int64_t *picks[2],
                                  sparse_tensor *merged) {
    int64_t most = g->sides[0].count + g->sides[1].count, *indices;
    TRY_NEW(indices, call->scratch, most * g->depth);
    for (int side = 0; side < 2; side++) TRY_NEW(picks[side], call->scratch, most);
    *merged = (sparse_tensor){.rank = g->depth, .indices = indices, .dims = g->sides[0].dims};
    while (sparse_next_group(g))
        for (int64_t i = 0; i < int_max(sparse_group_size(g, 0), sparse_group_size(g, 1)); i++) {
            for (int side = 0; side < 2; side++)
                picks[side][merged->count] =
                    i < sparse_group_size(g, side) ? g->begin[side] + i : ROW_IGNORED;
            mem_copy(&indices[merged->count++ * g->depth], g->key,
                     (size_t)g->depth * sizeof *indices);
        }
    return NULL;
}

/* SparseAdd drops a sum of two entries whose magnitude is below the threshold. */
static tufa_status *drop_small_sums(const op_call *call, int64_t *const picks[2],
                                    sparse_tensor *sum) {
    double threshold = tensor_real(&call->in[6], 0);
    int64_t *kept, count = 0;
    TRY_NEW(kept, call->scratch, sum->count);
    for (int64_t entry = 0; entry < sum->count; entry++)
        if (picks[0][entry] == ROW_IGNORED || picks[1][entry] == ROW_IGNORED ||
            threshold <= cabs(tensor_complex(&sum->values, entry)))
            kept[count++] = entry;
    return sparse_pick(call, kept, count, sum);
}

static tufa_status *merge_eval(op_call *call) {
    sparse_groups g = {0};
    for (int side = 0; side < 2; side++) TRY(sparse_at(&call->in[3 * side], &g.sides[side]));
    REQUIRE(tensor_identical(&call->in[2], &call->in[5]), "a_shape and b_shape differ");
    g.depth = g.sides[0].rank;
    sparse_tensor merged;
    int64_t *picks[2];
    tensor values[2];
    TRY(merge_indices(call, &g, picks, &merged));
    for (int side = 0; side < 2; side++) {
        TRY(op_scratch_tensor(call, call->in[1].dtype, &SHAPE(merged.count), &values[side]));
        rows_pick(&values[side], &g.sides[side].values, picks[side], merged.count);
    }
    TRY(combine_all(combine_kind_of(call), &values[0], &values[1]));
    merged.values = values[0];
    if (call->op->def == &op_sparse_add) TRY(drop_small_sums(call, picks, &merged));
    return sparse_output(call, 0, 1, &merged);
}

#define MERGES(kind, ...)                                                                          \
    .inputs = OP_ARGS(SPARSE_ARGS("a_", COMBINE_DTYPES(kind)), SPARSE_ARGS("b_", 0), __VA_ARGS__), \
    .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = merge_shape, .eval = merge_eval,                  \
    COMBINE_ROW(kind)
#define EXTREME(kind) \
    MERGES(kind),     \
        .outputs = OP_ARGS(SPARSE_INDICES("output_indices"), SPARSE_VALUES("output_values", 0))

static void add_grad(op_grad *g) {
    ir_value *in[] = {g->dy[1], g->x[0], g->x[3], &g->op->out[0]};
    ir_op *both = ir_build(g->b, &op_sparse_add_grad, NULL, in, COUNT_OF(in));
    g->dx[1] = ir_result(both, 0), g->dx[4] = ir_result(both, 1);
}

const op_def op_sparse_add = {
    .name = "SparseAdd",
    .outputs = OP_ARGS(SPARSE_ARGS("sum_", 0)),
    MERGES(COMBINE_ADD, ARG("thresh", DTYPES_REAL, ARG_RANK(0))),
    .grad = add_grad,
};
const op_def op_sparse_sparse_maximum = {.name = "SparseSparseMaximum", EXTREME(COMBINE_MAX)};
const op_def op_sparse_sparse_minimum = {.name = "SparseSparseMinimum", EXTREME(COMBINE_MIN)};
