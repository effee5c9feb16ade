/* Ops that give a tensor with some of its rows updated. */
#include "ops/array/scatter.h"

#include "ops/grad.h"

#define INDEX_TUPLES ARG("indices", DTYPES_INDEX, ARG_MIN_RANK(2))

/* A variable also takes a vector of indices, as tuples of one. */
static tensor_shape as_tuples(const tensor_shape *indices) {
    return indices->rank == 1 ? SHAPE(indices->dims[0], 1) : *indices;
}

static bool is_filled(const tensor_shape *shape) { return shape_count(shape) > 0; }

static tufa_status *check_updates(const tensor_shape *target, const tensor_shape *indices,
                                  const tensor_shape *updates) {
    if (target->rank == RANK_UNKNOWN || indices->rank == RANK_UNKNOWN) return NULL;
    tensor_shape tuples = as_tuples(indices), expected;
    REQUIRE(target->rank > 0, "cannot scatter into a scalar");
    REQUIRE(shape_count(target) != 0 || !is_filled(indices), "cannot scatter into empty shape %s",
            SHAPE_TEXT(target));
    TRY(rows_shape(&tuples, target, &expected));
    REQUIRE(shape_compatible(updates, &expected), "updates has shape %s, but must have shape %s",
            SHAPE_TEXT(updates), SHAPE_TEXT(&expected));
    return NULL;
}

tufa_status *scatter_by_tuple(const op_call *call, const tensor *to, const tensor *indices,
                              const tensor *updates) {
    TRY(check_updates(&to->shape, &indices->shape, &updates->shape));
    if (!updates->count) return NULL;
    tensor tuples = tensor_borrow(indices->dtype, as_tuples(&indices->shape), indices->data);
    row_list list;
    TRY(rows_by_tuple(&tuples, &to->shape, call->attrs, call->scratch, &list));
    return combine_rows(combine_kind_of(call), to, &list, updates);
}

static tufa_status *scatter_nd_shape(const op_types *t) {
    TRY(ir_type_as_shape(&t->in[2], &t->out[0].shape));
    return check_updates(&t->out[0].shape, &t->in[0].shape, &t->in[1].shape);
}

static tufa_status *scatter_nd_eval(op_call *call) {
    tensor_zero(&call->out[0]);
    return scatter_by_tuple(call, &call->out[0], &call->in[0], &call->in[1]);
}

static void scatter_nd_grad(op_grad *g) {
    g->dx[1] = MAKE_WITH(gather_nd, g->op->attrs, g->dy[0], g->x[0]);
}

const op_def op_scatter_nd = {
    .name = "ScatterNd",
    .inputs =
        OP_ARGS(INDEX_TUPLES, ARG("updates", DTYPES_NUMBER | DTYPE(BOOL) | DTYPE(STRING), ARG_T),
                ARG("shape", DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = INDEX_POLICY_ATTRS,
    .traits = OP_ANY_RANK,
    .shape = scatter_nd_shape,
    .eval = scatter_nd_eval,
    COMBINE_ROW(COMBINE_ADD),
    .grad = scatter_nd_grad,
};

static tufa_status *tensor_scatter_shape(const op_types *t) {
    TRY(check_updates(&t->in[0].shape, &t->in[1].shape, &t->in[2].shape));
    return op_same_shape(t);
}

static tufa_status *tensor_scatter_eval(op_call *call) {
    TRY(combine_all(COMBINE_ASSIGN, &call->out[0], &call->in[0]));
    return scatter_by_tuple(call, &call->out[0], &call->in[1], &call->in[2]);
}

static void scatter_sum_grad(op_grad *g) {
    ir_value *picked = MAKE_WITH(gather_nd, g->op->attrs, g->dy[0], g->x[1]);
    g->dx[0] = g->dy[0];
    g->dx[2] = g->op->def == &op_tensor_scatter_sub ? MAKE(neg, picked) : picked;
}

/* Ties share the gradient. */
static void scatter_extreme_grad(op_grad *g) {
    const void *attrs = g->op->attrs;
    ir_value *out = g->op->out, *indices = g->x[1];
    ir_value *kept = WHERE(MAKE(equal, g->x[0], out), NUMBER(1));
    ir_value *taken =
        WHERE(MAKE(equal, g->x[2], MAKE_WITH(gather_nd, attrs, out, indices)), NUMBER(1));
    ir_value *shares = OVER(g->dy[0], MAKE_WITH(tensor_scatter_add, attrs, kept, indices, taken));
    g->dx[0] = TIMES(kept, shares);
    g->dx[2] = TIMES(taken, MAKE_WITH(gather_nd, attrs, shares, indices));
}

#define TENSOR_SCATTER(kind, more_dtypes)                                                       \
    .inputs = OP_ARGS(ARG("tensor", COMBINE_DTYPES(kind) | (more_dtypes), ARG_T), INDEX_TUPLES, \
                      ARG("updates", 0, ARG_T)),                                                \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .attrs = INDEX_POLICY_ATTRS,                   \
    .traits = OP_ANY_RANK | ((kind) == COMBINE_ASSIGN ? OP_MOVES : 0),                          \
    .shape = tensor_scatter_shape, .eval = tensor_scatter_eval, COMBINE_ROW(kind)

const op_def op_tensor_scatter_update = {
    .name = "TensorScatterUpdate", TENSOR_SCATTER(COMBINE_ASSIGN, 0), .grad = grad_by_moves};
const op_def op_tensor_scatter_add = {
    .name = "TensorScatterAdd", TENSOR_SCATTER(COMBINE_ADD, DTYPE(BOOL)), .grad = scatter_sum_grad};
const op_def op_tensor_scatter_sub = {
    .name = "TensorScatterSub", TENSOR_SCATTER(COMBINE_SUB, 0), .grad = scatter_sum_grad};
const op_def op_tensor_scatter_min = {.name = "TensorScatterMin",
                                      TENSOR_SCATTER(COMBINE_MIN, DTYPE(BOOL)),
                                      .grad = scatter_extreme_grad};
const op_def op_tensor_scatter_max = {.name = "TensorScatterMax",
                                      TENSOR_SCATTER(COMBINE_MAX, DTYPE(BOOL)),
                                      .grad = scatter_extreme_grad};

static tufa_status *inplace_shape(const op_types *t) {
    tensor_shape rows = t->in[0].shape;
    rows.dims[0] = t->in[1].shape.dims[0];
    TRY(op_expect_shape(t, 2, &rows));
    return op_same_shape(t);
}

static tufa_status *inplace_eval(op_call *call) {
    const tensor *y = &call->out[0];
    int64_t *rows, height = y->shape.dims[0];
    TRY(tensor_ints(&call->in[1], call->scratch, &rows));
    row_list list = {call->in[1].count, y->count / height, rows};
    for (int64_t i = 0; i < list.count; i++) rows[i] = (rows[i] % height + height) % height;
    TRY(combine_all(COMBINE_ASSIGN, y, &call->in[0]));
    return combine_rows(combine_kind_of(call), y, &list, &call->in[2]);
}

/* TensorFlow overwrites `x`, where its other users may or may not see it; these leave it alone. */
#define INPLACE(kind)                                                                      \
    .inputs = OP_ARGS(ARG("x", COMBINE_DTYPES(kind), ARG_T | ARG_MIN_RANK(1)),             \
                      ARG("i", DTYPE(I32), ARG_RANK(1)), ARG("v", 0, ARG_T)),              \
    .outputs = OP_ARGS(ARG("y", 0, ARG_T)), .traits = OP_SYMBOLIC, .shape = inplace_shape, \
    .eval = inplace_eval, COMBINE_ROW(kind)

const op_def op_inplace_update = {.name = "InplaceUpdate", INPLACE(COMBINE_ASSIGN)};
const op_def op_inplace_add = {.name = "InplaceAdd", INPLACE(COMBINE_ADD)};
const op_def op_inplace_sub = {.name = "InplaceSub", INPLACE(COMBINE_SUB)};
