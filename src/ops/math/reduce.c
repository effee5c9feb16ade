#include "ops/math/reduce.h"

#include "ops/control/list_math.h"
#include "ops/math/cast.h"
#include "ops/math/elementwise.h"
#include "ops/math/totals.h"
#include "ops/pace.h"
#include "tensor/walk.h"

tufa_status *reduce_axes_mask(const tensor *axes, int rank, unsigned *mask) {
    *mask = 0;
    for (int64_t i = 0; i < axes->count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(axes, i), rank, &axis));
        REQUIRE(!(*mask >> axis & 1), "axis %d is named twice", axis);
        *mask |= 1u << axis;
    }
    return NULL;
}

reduce_extent reduce_first_run(tensor_shape *shape, unsigned mask) {
    reduce_extent e = {1, 1, 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        bool reduced = mask >> axis & 1 && e.inner == 1;
        *(reduced ? &e.length : e.length > 1 ? &e.inner : &e.outer) *= shape->dims[axis];
        if (reduced) shape->dims[axis] = 1;
    }
    return e;
}

static tufa_status *reduced_shape(tensor_shape shape, const tensor *axes, bool keep_dims,
                                  tensor_shape *out) {
    unsigned mask;
    TRY(reduce_axes_mask(axes, shape.rank, &mask));
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1)) continue;
        if (keep_dims) shape.dims[axis] = 1;
        else shape_remove(&shape, axis);
    }
    *out = shape;
    return NULL;
}

static tufa_status *reduce_shape(const op_types *t) {
    const reduce_attrs *attrs = t->attrs;
    return reduced_shape(t->in[0].shape, t->in[1].value, attrs->keep_dims, &t->out[0].shape);
}

static void take_roots(const totals *sums) {
    for (int64_t i = 0; i < sums->count; i++) {
        void *sum = wide_at(sums->kind, sums->values, i);
        if (sums->kind <= WIDE_UINTS) *(uint64_t *)sum = (uint64_t)sqrt((double)*(uint64_t *)sum);
        else *(double *)sum = sqrt(*(double *)sum); /* a complex sum of squares is real */
    }
}

static tufa_status *reduce_eval(op_call *call) {
    const op_def *def = call->op->def;
    const tensor *x = &call->in[0], *out = &call->out[0];
    tensor_shape kept;
    totals results;
    TRY(reduced_shape(x->shape, &call->in[1], true, &kept));
    TRY(totals_new(call, *(const total_rule *)def->row, x->dtype, out->count, &results));
    tensor_walk w = walk_over(&x->shape);
    walk_add_broadcast(&w, &kept);
    WALK_EACH(&w) {
        if (w.step[0]) totals_add_each(&results, w.at[0], x, w.first, w.length);
        else totals_add_all(&results, w.at[0], x, w.first, w.length);
    }
    int64_t terms = x->count / out->count;
    if (def == &op_mean) totals_divide(&results, (double)terms);
    if (def == &op_euclidean_norm) take_roots(&results);
    totals_store(&results, out, 0);
    return NULL;
}

static void prod_contents(const op_types *t, int64_t *elements) {
    int64_t count = shape_count(&t->in[0].shape), product = 1;
    if (shape_count(&t->out[0].shape) != 1 || !dim_is_known(count) || count > IR_MAX_CONTENTS)
        return;
    for (int64_t i = 0; i < count; i++) product = dim_mul(product, ir_type_element(&t->in[0], i));
    if (dtype_in(t->out[0].dtype, DTYPES_INDEX) &&
        (!dim_is_known(product) || product == (int32_t)product))
        elements[0] = product;
}

/* The op's own reduction, or another over the same axes, in a shape that broadcasts to x. */
#define KEEPING(name, of) MAKE_WITH(name, &(reduce_attrs){true}, of, g->x[1])

/* Gives a value in the result's shape its reduced axes back. */
static ir_value *kept(op_grad *g, ir_value *reduced) {
    if (((const reduce_attrs *)g->op->attrs)->keep_dims) return reduced;
    const tensor *axes = g->x[1]->type.value;
    int rank = g->x[0]->type.shape.rank;
    unsigned mask = 0;
    if (!axes || rank == RANK_UNKNOWN)
        return MAKE(reshape, reduced, MAKE(shape, KEEPING(sum, g->x[0])));
    ir_check(g->b, reduce_axes_mask(axes, rank, &mask));
    for (int axis = 0; axis < rank; axis++)
        if (mask >> axis & 1) reduced = MAKE(expand_dims, reduced, INT32(axis));
    return reduced;
}

static void sum_grad(op_grad *g) {
    ir_value *d = g->dy[0];
    if (g->op->def == &op_mean) {
        ir_value *results = MAKE(maximum, MAKE(size, g->op->out), INT32(1));
        ir_value *terms = MAKE(floor_div, MAKE(size, g->x[0]), results);
        d = OVER(d, cast_build(g->b, terms, g->op->out->type.dtype));
    }
    g->dx[0] = MAKE(broadcast_to, kept(g, d), grad_shape_of(g, g->x[0]));
}

/* The product of the other elements, without dividing by a zero. */
static void prod_grad(op_grad *g) {
    ir_value *is_zero = MAKE(equal, g->x[0], NUMBER(0)), *zeros = WHERE(is_zero, NUMBER(1));
    ir_value *factors = MAKE(select_v2, is_zero, NUMBER(1), g->x[0]);
    ir_value *others = CONJ(OVER(KEEPING(prod, factors), factors));
    g->dx[0] = TIMES(kept(g, g->dy[0]), WHERE(MAKE(equal, KEEPING(sum, zeros), zeros), others));
}

/* Ties share the gradient. */
static void extreme_grad(op_grad *g) {
    ir_value *chosen = WHERE(MAKE(equal, g->x[0], kept(g, g->op->out)), NUMBER(1));
    g->dx[0] = TIMES(OVER(chosen, KEEPING(sum, chosen)), kept(g, g->dy[0]));
}

static void norm_grad(op_grad *g) {
    ir_value *real = TIMES(PLUS(g->dy[0], CONJ(g->dy[0])), NUMBER(0.5));
    g->dx[0] = TIMES(g->x[0], kept(g, OVER(real, g->op->out)));
}

#define REDUCTION(op_name, dtypes, rule)                                                          \
    .name = op_name,                                                                              \
    .inputs =                                                                                     \
        OP_ARGS(ARG("input", dtypes, ARG_T), ARG("reduction_indices", DTYPES_INDEX, ARG_STATIC)), \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),                                                  \
    .attrs = OP_ATTRS(reduce_attrs, OP_ATTR(reduce_attrs, keep_dims, false)),                     \
    .traits = OP_SYMBOLIC, .row = &(const total_rule){rule}, .shape = reduce_shape,               \
    .eval = reduce_eval

const op_def op_sum = {REDUCTION("Sum", DTYPES_NUMBER, TOTAL_SUM), .grad = sum_grad};
const op_def op_mean = {REDUCTION("Mean", DTYPES_NUMBER, TOTAL_SUM), .grad = sum_grad};
const op_def op_prod = {REDUCTION("Prod", DTYPES_NUMBER, TOTAL_PRODUCT), .contents = prod_contents,
                        .grad = prod_grad};
const op_def op_max = {REDUCTION("Max", DTYPES_REAL, TOTAL_MAX), .grad = extreme_grad};
const op_def op_min = {REDUCTION("Min", DTYPES_REAL, TOTAL_MIN), .grad = extreme_grad};
const op_def op_any = {REDUCTION("Any", DTYPE(BOOL), TOTAL_MAX)};
const op_def op_all = {REDUCTION("All", DTYPE(BOOL), TOTAL_MIN)};
const op_def op_euclidean_norm = {REDUCTION("EuclideanNorm", DTYPES_NUMBER, TOTAL_SQUARES),
                                  .grad = norm_grad};

static tufa_status *add_n_shape(const op_types *t) {
    REQUIRE(t->in_count > 0, "there is nothing to add");
    return elementwise_equal_shapes(t);
}

static tufa_status *add_lists(op_call *call) {
    const tensor *out = &call->out[0];
    mem_copy(out->data, call->in[0].data, tensor_bytes(out));
    for (int i = 1; i < call->in_count; i++) TRY(list_add(call, out, &call->in[i], out));
    return NULL;
}

static tufa_status *add_n_eval(op_call *call) {
    const tensor *out = &call->out[0];
    if (out->dtype == TUFA_VARIANT) return add_lists(call);
    totals sums;
    TRY(totals_new(call, TOTAL_SUM, out->dtype, out->count, &sums));
    for (int i = 0; i < call->in_count; i++) {
        totals_add_each(&sums, 0, &call->in[i], 0, out->count);
        TRY(op_pace(call, out->count));
    }
    totals_store(&sums, out, 0);
    return NULL;
}

static void add_n_grad(op_grad *g) {
    for (int i = 0; i < g->op->in_count; i++) g->dx[i] = g->dy[0];
}

const op_def op_add_n = {
    .name = "AddN",
    .inputs = OP_ARGS(ARG("inputs", DTYPES_NUMBER | DTYPE(VARIANT), ARG_T | ARG_LIST)),
    GIVES("sum"),
    .traits = OP_ANY_RANK,
    .shape = add_n_shape,
    .eval = add_n_eval,
    .grad = add_n_grad,
};
