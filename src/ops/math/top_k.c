/* Order statistics along the last axis. */
#include "ops/math/top_k.h"

#include <math.h>

#include "ops/grad.h"
#include "ops/math/cast.h"
#include "ops/math/reduce.h"
#include "ops/math/wide.h"
#include "ops/pace.h"

typedef struct {
    uint64_t key;
    int64_t index;
} candidate;

/* An unsigned number that sorts as the element does, with NaN above everything. */
static uint64_t key_of(wide_kind kind, const wide_run *run, int64_t i) {
    const uint64_t sign = UINT64_C(1) << 63, bits = run->uints[i];
    if (kind == WIDE_UINTS) return bits;
    if (kind == WIDE_INTS) return bits ^ sign;
    if (isnan(run->reals[i])) return UINT64_MAX;
    return run->reals[i] < 0 ? ~bits : bits | sign;
}

static bool is_worse(candidate a, candidate b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Puts `entry` in the place of heap[at], in a heap with the worst on top. */
static void sift_down(candidate *heap, int64_t count, int64_t at, candidate entry) {
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child])) child++;
        if (!is_worse(heap[child], entry)) break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* Leaves the k largest or smallest of a row in `heap`, with the worst of them on top. */
static tufa_status *select_best(const op_call *call, int64_t row, bool largest, candidate *heap,
                                int64_t k) {
    const tensor *x = &call->in[0];
    wide_kind kind = wide_kind_of(x->dtype);
    int64_t length = shape_last(&x->shape);
    wide_run run;
    for (int64_t i = 0; i < length; i++) {
        if (i % WIDE_RUN == 0) {
            wide_load(kind, x, row * length + i, int_min(WIDE_RUN, length - i), &run);
            TRY(op_pace(call, 10 * int_min(WIDE_RUN, length - i)));
        }
        uint64_t key = key_of(kind, &run, i % WIDE_RUN);
        candidate entry = {largest ? key : ~key, i};
        if (i < k) sift_down(heap, k, k - 1 - i, entry); /* the heap grows from its leaves */
        else if (is_worse(heap[0], entry)) sift_down(heap, k, 0, entry);
    }
    return NULL;
}

static void copy_winner(const tensor *x, int64_t row, candidate winner, const tensor *out,
                        int64_t at) {
    memcpy(tensor_at(out, at), tensor_at(x, row * shape_last(&x->shape) + winner.index),
           dtype_size(x->dtype));
}

static tufa_status *best_shape(const op_types *t, int64_t k) {
    tensor_shape shape = t->in[0].shape;
    int64_t length = shape_last(&shape);
    REQUIRE(!dim_is_known(k) || (k >= 0 && (!dim_is_known(length) || k <= length)),
            "k is %" PRId64 ", out of range for input of shape %s", k, SHAPE_TEXT(&shape));
    int64_t index_bits = 8 * (int64_t)dtype_size(t->out[1].dtype) - 1;
    REQUIRE(length <= 0 || (length - 1) >> index_bits == 0, "indices into %s do not fit in %s",
            SHAPE_TEXT(&shape), dtype_name(t->out[1].dtype));
    shape.dims[shape.rank - 1] = k;
    t->out[0].shape = t->out[1].shape = shape;
    return NULL;
}

static tufa_status *list_best(op_call *call, bool largest) {
    const tensor *x = &call->in[0], *values = &call->out[0];
    int64_t k = shape_last(&values->shape);
    candidate *heap;
    TRY(op_scratch(call, k, sizeof *heap, &heap));
    for (int64_t row = 0; row < values->count / k; row++) {
        TRY(select_best(call, row, largest, heap, k));
        for (int64_t last = k - 1; last >= 0; last--) {
            copy_winner(x, row, heap[0], values, row * k + last);
            tensor_set_int(&call->out[1], row * k + last, heap[0].index);
            sift_down(heap, last, 0, heap[last]);
            TRY(op_pace(call, 50));
        }
    }
    return NULL;
}

static tufa_status *top_k_shape(const op_types *t) {
    return best_shape(t, ir_type_element(&t->in[1], 0));
}

static tufa_status *top_k_eval(op_call *call) { return list_best(call, true); }

static void top_k_grad(op_grad *g) {
    ir_value *x = g->x[0], *all = grad_positions(g, x, INT32(0));
    ir_value *row_starts = MAKE_WITH(min, &(reduce_attrs){true}, all, INT32(-1));
    ir_value *places = cast_build(g->b, &g->op->out[1], TUFA_I32);
    g->dx[0] = grad_collect(g, grad_incoming(g, 0), PLUS(row_starts, places), x);
}

const op_def op_top_k = {
    .name = "TopKV2",
    .inputs = OP_ARGS(ARG("input", DTYPES_REAL, ARG_T | ARG_MIN_RANK(1)),
                      ARG("k", DTYPES_INDEX | DTYPE(I16), ARG_PARTIAL | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("values", 0, ARG_T), ARG("indices", DTYPES_INDEX | DTYPE(I16), 0,
                                                    ARG_DTYPE(top_k_attrs, index_type))),
    .attrs = OP_ATTRS(top_k_attrs, OP_ATTR(top_k_attrs, index_type, TUFA_I32)),
    .traits = OP_SYMBOLIC,
    .shape = top_k_shape,
    .eval = top_k_eval,
    .grad = top_k_grad,
};

typedef struct {
    int64_t k, reduction_dimension;
    bool is_max_k, aggregate_to_topk;
} approx_attrs;

static tufa_status *approx_shape(const op_types *t) {
    const approx_attrs *attrs = t->attrs;
    int axis, rank = t->in[0].shape.rank;
    TRY(shape_axis(attrs->reduction_dimension, rank, &axis), "reduction_dimension");
    REQUIRE(attrs->k >= 0, "k is negative");
    if (axis != rank - 1 || !attrs->aggregate_to_topk)
        return status_unimplemented("only the last axis, with aggregate_to_topk, is supported");
    return best_shape(t, attrs->k);
}

static tufa_status *approx_eval(op_call *call) {
    return list_best(call, ((const approx_attrs *)call->attrs)->is_max_k);
}

/* On a CPU, TensorFlow's answer is exact too. */
const op_def op_approx_top_k = {
    .name = "ApproxTopK",
    .inputs = OP_ARGS(ARG("input", DTYPES_FLOAT, ARG_T | ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(ARG("values", 0, ARG_T), ARG("indices", DTYPE(I32))),
    .attrs = OP_ATTRS(
        approx_attrs, OP_ATTR(approx_attrs, k), OP_ATTR(approx_attrs, reduction_dimension, -1),
        OP_ATTR(approx_attrs, is_max_k, true), OP_ATTR(approx_attrs, aggregate_to_topk, true)),
    .traits = OP_SYMBOLIC,
    .shape = approx_shape,
    .eval = approx_eval,
};

typedef struct {
    bool reverse;
} nth_element_attrs;

static tufa_status *nth_element_shape(const op_types *t) {
    tensor_shape shape = t->in[0].shape;
    int64_t n = ir_type_element(&t->in[1], 0), length = shape_last(&shape);
    REQUIRE(!dim_is_known(n) || (n >= 0 && (!dim_is_known(length) || n < length)),
            "n is %" PRId64 ", out of range for input of shape %s", n, SHAPE_TEXT(&shape));
    shape.rank--;
    t->out[0].shape = shape;
    return NULL;
}

static tufa_status *nth_element_eval(op_call *call) {
    const tensor *x = &call->in[0], *out = &call->out[0];
    int64_t k = tensor_int(&call->in[1], 0) + 1;
    candidate *heap;
    TRY(op_scratch(call, k, sizeof *heap, &heap));
    for (int64_t row = 0; row < out->count; row++) {
        TRY(select_best(call, row, ((const nth_element_attrs *)call->attrs)->reverse, heap, k));
        copy_winner(x, row, heap[0], out, row);
    }
    return NULL;
}

/* Ties share the gradient. */
static void nth_element_grad(op_grad *g) {
    ir_value *last = INT32(-1);
    ir_value *chosen = WHERE(MAKE(equal, g->x[0], MAKE(expand_dims, g->op->out, last)), NUMBER(1));
    g->dx[0] = TIMES(chosen, MAKE(expand_dims, OVER(g->dy[0], MAKE(sum, chosen, last)), last));
}

const op_def op_nth_element = {
    .name = "NthElement",
    .inputs = OP_ARGS(ARG("input", DTYPES_REAL, ARG_T | ARG_MIN_RANK(1)),
                      ARG("n", DTYPE(I32), ARG_PARTIAL | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("values", 0, ARG_T)),
    .attrs = OP_ATTRS(nth_element_attrs, OP_ATTR(nth_element_attrs, reverse, false)),
    .traits = OP_SYMBOLIC,
    .shape = nth_element_shape,
    .eval = nth_element_eval,
    .grad = nth_element_grad,
};

static tufa_status *in_top_k_shape(const op_types *t) {
    t->out[0].shape = SHAPE(t->in[0].shape.dims[0]);
    return op_expect_shape(t, 1, &t->out[0].shape);
}

/* Ties count in the target's favour. A row that is not all finite has no top. */
static bool is_in_top(const float *row, int64_t length, int64_t target, int64_t k) {
    if (target < 0 || target >= length) return false;
    int64_t better = 0;
    for (int64_t i = 0; i < length; i++) {
        if (!isfinite(row[i])) return false;
        better += row[i] > row[target];
    }
    return better < k;
}

static tufa_status *in_top_k_eval(op_call *call) {
    const float *predictions = call->in[0].data;
    bool *out = call->out[0].data;
    int64_t length = shape_last(&call->in[0].shape), k = tensor_int(&call->in[2], 0);
    for (int64_t i = 0; i < call->out[0].count; i++)
        out[i] = is_in_top(predictions + i * length, length, tensor_int(&call->in[1], i), k);
    return NULL;
}

#define IN_TOP_K_ARGS \
    ARG("predictions", DTYPE(F32), ARG_RANK(2)), ARG("targets", DTYPES_INDEX, ARG_T)

const op_def op_in_top_k = {
    .name = "InTopKV2",
    .inputs = OP_ARGS(IN_TOP_K_ARGS, ARG("k", 0, ARG_T | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("precision", DTYPE(BOOL), ARG_RANK(1))),
    .traits = OP_SYMBOLIC,
    .shape = in_top_k_shape,
    .eval = in_top_k_eval,
};

/* The first versions of TopK and InTopK have k as an attribute. */
typedef struct {
    int64_t k;
} fixed_k_attrs;

static ir_value *k_as_operand(ir_builder *b, const ir_op *op, tufa_dtype dtype) {
    int64_t k = int_clamp(((const fixed_k_attrs *)op->attrs)->k, INT32_MIN, INT32_MAX);
    return ir_ints(b, dtype, SHAPE_SCALAR, &k);
}

static void top_k_v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_op *top =
        ir_build(b, &op_top_k, NULL, (ir_value *[]){op->in[0], k_as_operand(b, op, TUFA_I32)}, 2);
    for (int i = 0; i < 2; i++) results[i] = ir_result(top, i);
}

const op_def op_top_k_v1 = {
    .name = "TopK",
    .inputs = OP_ARGS(ARG("input", DTYPES_REAL, ARG_T)),
    .outputs = OP_ARGS(ARG("values", 0, ARG_T), ARG("indices", DTYPE(I32))),
    .attrs = OP_ATTRS(fixed_k_attrs, OP_ATTR(fixed_k_attrs, k)),
    .expand = top_k_v1_expand,
};

static void in_top_k_v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    results[0] = IR_BUILD(b, &op_in_top_k, NULL, op->in[0], op->in[1],
                          k_as_operand(b, op, op->in[1]->type.dtype));
}

const op_def op_in_top_k_v1 = {
    .name = "InTopK",
    .inputs = OP_ARGS(IN_TOP_K_ARGS),
    .outputs = OP_ARGS(ARG("precision", DTYPE(BOOL), ARG_RANK(1))),
    .attrs = OP_ATTRS(fixed_k_attrs, OP_ATTR(fixed_k_attrs, k)),
    .expand = in_top_k_v1_expand,
};
