/* Totals of the rows that share a segment id. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/grad.h"
#include "ops/math/cast.h"
#include "ops/math/totals.h"
#include "ops/pace.h"

typedef enum { SCALE_NONE, SCALE_MEAN, SCALE_SQRT_N } segment_scale;

typedef struct {
    total_rule rule;
    segment_scale scale;
} segment_row;

/* Row from[i] of the data goes to row to[i] of the result, or nowhere if that is negative. */
typedef struct {
    int64_t count;
    int64_t *from, *to; /* `from` is NULL for every row in turn */
} routes;

static tufa_status *check_range(const char *name, const int64_t *indices, int64_t count,
                                int64_t lowest, int64_t limit) {
    for (int64_t i = 0; i < count; i++)
        REQUIRE(indices[i] >= lowest && indices[i] < limit,
                "%s[%" PRId64 "] is %" PRId64 ", out of range [0, %" PRId64 ")", name, i,
                indices[i], limit);
    return NULL;
}

static tufa_status *add_rows(const op_call *call, const totals *results, const tensor *data,
                             routes r, int64_t width) {
    enum { AHEAD = 8 }; /* rows of a large table, whose cache misses then overlap */
    for (int64_t i = 0; i < r.count; i++) {
        if (r.from && i + AHEAD < r.count)
            __builtin_prefetch(tensor_at(data, r.from[i + AHEAD] * width));
        if (r.to[i] < 0) continue;
        totals_add_each(results, r.to[i] * width, data, (r.from ? r.from[i] : i) * width, width);
        TRY(op_pace(call, 20 + width)); /* rows may be named many times */
    }
    return NULL;
}

static tufa_status *count_members(op_call *call, const int64_t *ids, int64_t count,
                                  int64_t segments, int64_t **out) {
    TRY(op_scratch(call, segments, sizeof(int64_t), out));
    for (int64_t i = 0; i < count; i++) ++(*out)[ids[i]];
    return NULL;
}

static void scale_segment(const totals *segment, segment_scale scale, int64_t members) {
    if (members > 1 && scale != SCALE_NONE)
        totals_divide(segment, scale == SCALE_MEAN ? (double)members : sqrt((double)members));
}

/* `leading` dimensions of the data give way to one of this length. */
static tufa_status *segmented_shape(const tensor_shape *data, int leading, int64_t length,
                                    tensor_shape *out) {
    REQUIRE(length >= 0 || !dim_is_known(length), "the number of segments is %" PRId64, length);
    *out = SHAPE(length);
    return shape_append_range(out, data, leading, data->rank);
}

static tufa_status *stated_length(const op_types *t, int operand, int64_t *out) {
    *out = DIM_UNKNOWN;
    if (operand >= t->in_count) return NULL;
    REQUIRE(dim_compatible(shape_count(&t->in[operand].shape), 1),
            "%s has shape %s, but must be a scalar", t->def->inputs.args[operand].name,
            SHAPE_TEXT(&t->in[operand].shape));
    *out = ir_type_element(&t->in[operand], 0);
    return NULL;
}

/* Segment* and UnsortedSegment*, which have an id for each row. */
static tufa_status *dense_shape(const op_types *t) {
    const tensor_shape *ids = &t->in[1].shape;
    tensor_shape leading = t->in[0].shape;
    leading.rank = (int)int_min(leading.rank, ids->rank);
    REQUIRE(shape_compatible(&leading, ids),
            "data has shape %s, which must start with that of segment_ids, %s",
            SHAPE_TEXT(&t->in[0].shape), SHAPE_TEXT(ids));
    int64_t length;
    TRY(stated_length(t, 2, &length));
    return segmented_shape(&t->in[0].shape, ids->rank, length, &t->out[0].shape);
}

/* SparseSegment* and their gradients, which have an id for each index. */
static tufa_status *sparse_shape(const op_types *t) {
    int64_t length;
    TRY(op_expect_shape(t, 2, &t->in[1].shape));
    TRY(stated_length(t, 3, &length));
    return segmented_shape(&t->in[0].shape, 1, length, &t->out[0].shape);
}

static int64_t row_width(const tensor *t) { return shape_product(&t->shape, 1, t->shape.rank); }

static tufa_status *total_sorted(op_call *call, routes r) {
    const segment_row *row = call->op->def->row;
    const tensor *data = &call->in[0], *out = &call->out[0];
    for (int64_t i = 1; i < r.count; i++)
        REQUIRE(r.to[i - 1] <= r.to[i], "segment_ids is not sorted: %" PRId64 " follows %" PRId64,
                r.to[i], r.to[i - 1]);
    if (call->op->def->traits & OP_DYNAMIC) {
        tensor_shape shape = data->shape;
        shape.dims[0] = r.count ? int_clamp(r.to[r.count - 1], -1, LIMIT_ELEMENTS) + 1 : 0;
        TRY(op_allocate(call, 0, &shape));
    }
    int64_t segments = out->shape.dims[0], width = row_width(out), *members;
    totals results;
    TRY(check_range("segment_ids", r.to, r.count, 0, segments));
    if (out->count == 0) return NULL;
    TRY(totals_new(call, row->rule, data->dtype, out->count, &results));
    TRY(add_rows(call, &results, data, r, width));
    TRY(count_members(call, r.to, r.count, segments, &members));
    for (int64_t i = 0; i < segments; i++) {
        totals segment = totals_part(&results, i * width, width);
        if (members[i] == 0) totals_fill(&segment, row->rule == TOTAL_PRODUCT);
        scale_segment(&segment, row->scale, members[i]);
    }
    totals_store(&results, out, 0);
    return NULL;
}

static tufa_status *sorted_eval(op_call *call) {
    routes r = {.count = call->in[1].count};
    TRY(tensor_ints(&call->in[1], call->scratch, &r.to));
    return total_sorted(call, r);
}

static tufa_status *sparse_eval(op_call *call) {
    routes r = {.count = call->in[1].count};
    TRY(tensor_ints(&call->in[1], call->scratch, &r.from));
    TRY(tensor_ints(&call->in[2], call->scratch, &r.to));
    TRY(check_range("indices", r.from, r.count, 0, call->in[0].shape.dims[0]));
    return total_sorted(call, r);
}

static double largest_finite(tufa_dtype dtype) {
    if (dtype == TUFA_F16) return 65504;
    if (dtype == TUFA_BF16) return 0x1.fep127;
    return dtype == TUFA_F32 ? FLT_MAX : DBL_MAX;
}

static tufa_status *unsorted_eval(op_call *call) {
    total_rule rule = ((const segment_row *)call->op->def->row)->rule;
    const tensor *out = &call->out[0];
    routes r = {.count = call->in[1].count};
    totals results;
    TRY(tensor_ints(&call->in[1], call->scratch, &r.to));
    TRY(check_range("segment_ids", r.to, r.count, INT64_MIN, out->shape.dims[0]));
    TRY(totals_new(call, rule, out->dtype, out->count, &results));
    if (results.kind == WIDE_REALS && (rule == TOTAL_MAX || rule == TOTAL_MIN))
        totals_fill(&results, (rule == TOTAL_MAX ? -1 : 1) * largest_finite(out->dtype));
    TRY(add_rows(call, &results, &call->in[0], r, row_width(out)));
    totals_store(&results, out, 0);
    return NULL;
}

static int compare_ints(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Allocates a gradient of only the rows that are reached, lists them, and routes to them. */
static tufa_status *keep_reached_rows(op_call *call, routes r) {
    int64_t *reached, count = 0;
    TRY(tensor_ints(&call->in[1], call->scratch, &reached));
    qsort(reached, (size_t)r.count, sizeof *reached, compare_ints);
    for (int64_t i = 0; i < r.count; i++)
        if (count == 0 || reached[i] != reached[count - 1]) reached[count++] = reached[i];
    for (int64_t i = 0; i < r.count; i++)
        r.to[i] =
            (int64_t *)bsearch(&r.to[i], reached, (size_t)count, sizeof *reached, compare_ints) -
            reached;
    tensor_shape shape = call->in[0].shape;
    shape.dims[0] = count;
    TRY(op_allocate(call, 0, &shape));
    TRY(op_allocate(call, 1, &SHAPE(count)));
    tensor_store_ints(&call->out[1], 0, count, reached);
    return NULL;
}

static tufa_status *reached_rows_shape(const op_types *t) {
    TRY(sparse_shape(t));
    t->out[0].shape.dims[0] = DIM_UNKNOWN;
    return NULL;
}

/* The routes of the forward op run backward, over a gradient that is scaled first. */
static tufa_status *sparse_grad_eval(op_call *call) {
    const tensor *grad = &call->in[0], *out = &call->out[0];
    int64_t segments = grad->shape.dims[0], width = row_width(grad), *members;
    routes r = {.count = call->in[1].count};
    TRY(tensor_ints(&call->in[1], call->scratch, &r.to));
    TRY(tensor_ints(&call->in[2], call->scratch, &r.from));
    TRY(check_range("indices", r.to, r.count, 0, tensor_int(&call->in[3], 0)));
    TRY(check_range("segment_ids", r.from, r.count, 0, segments));
    if (call->out_count == 2) TRY(keep_reached_rows(call, r));
    if (out->count == 0) return NULL;
    TRY(count_members(call, r.from, r.count, segments, &members));

    totals scaled, results;
    TRY(totals_new(call, TOTAL_SUM, grad->dtype, grad->count, &scaled));
    TRY(totals_new(call, TOTAL_SUM, out->dtype, out->count, &results));
    totals_add_each(&scaled, 0, grad, 0, grad->count);
    for (int64_t i = 0; i < segments; i++) {
        totals segment = totals_part(&scaled, i * width, width);
        scale_segment(&segment, ((const segment_row *)call->op->def->row)->scale, members[i]);
    }
    tensor rows = tensor_borrow(TUFA_F64, grad->shape, scaled.values);
    TRY(add_rows(call, &results, &rows, r, width));
    totals_store(&results, out, 0);
    return NULL;
}

/* For each id its segment's row, or zeros if the id is negative. */
static ir_value *rows_by_id(op_grad *g, ir_value *segments) {
    ir_value *count = grad_dim_of(g, g->op->out, INT32(0));
    ir_value *shifted = MAKE(range, INT32(1), PLUS(count, INT32(1)), INT32(1));
    ir_value *padded = MAKE(unsorted_segment_sum, segments, shifted, PLUS(count, INT32(1)));
    ir_value *ids = MAKE(maximum, cast_build(g->b, g->x[1], TUFA_I32), INT32(-1));
    return MAKE(gather, padded, PLUS(ids, INT32(1)), INT32(0));
}

/* The rows of a mean share the gradient, as do those that tie for a maximum or a minimum. */
static void segment_grad(op_grad *g) {
    const segment_row *row = g->op->def->row;
    ir_value *x = g->x[0], *shares = MAKE(ones_like, x);
    if (row->rule != TOTAL_SUM) shares = WHERE(MAKE(equal, x, rows_by_id(g, g->op->out)), shares);
    ir_value *counts =
        MAKE(unsorted_segment_sum, shares, g->x[1], grad_dim_of(g, g->op->out, INT32(0)));
    bool is_sum = row->rule == TOTAL_SUM && row->scale == SCALE_NONE;
    g->dx[0] = is_sum ? rows_by_id(g, g->dy[0])
                      : TIMES(shares, rows_by_id(g, MAKE(div_no_nan, g->dy[0], counts)));
}

/* The product of the segment's other rows, without dividing by a zero. */
static void segment_prod_grad(op_grad *g) {
    ir_value *count = grad_dim_of(g, g->op->out, INT32(0));
    ir_value *is_zero = MAKE(equal, g->x[0], NUMBER(0)), *zeros = WHERE(is_zero, NUMBER(1));
    ir_value *factors = CONJ(MAKE(select_v2, is_zero, NUMBER(1), g->x[0]));
    ir_value *products = TIMES(g->dy[0], MAKE(unsorted_segment_prod, factors, g->x[1], count));
    ir_value *all_zeros = rows_by_id(g, MAKE(unsorted_segment_sum, zeros, g->x[1], count));
    g->dx[0] = WHERE(MAKE(equal, all_zeros, zeros), OVER(rows_by_id(g, products), factors));
}

static void segment_sparse_grad(op_grad *g, const op_def *backward) {
    g->dx[0] = IR_BUILD(g->b, backward, NULL, g->dy[0], g->x[1], g->x[2],
                        grad_dim_of(g, g->x[0], INT32(0)));
}

#define SEGMENT_FIELDS(op_name, rule, scale, more_traits, shape_rule, kernel, ...)                \
    .name = op_name, .inputs = OP_ARGS(__VA_ARGS__), .outputs = OP_ARGS(ARG("output", 0, ARG_T)), \
    .traits = OP_SYMBOLIC | (more_traits), .row = &(const segment_row){rule, scale},              \
    .shape = shape_rule, .eval = kernel
#define SEGMENT(...) \
    { SEGMENT_FIELDS(__VA_ARGS__) }
#define ROWS(name, dtypes) ARG(name, dtypes, ARG_T | ARG_MIN_RANK(1))
#define SORTED_IDS ARG("segment_ids", DTYPES_INDEX, ARG_RANK(1))
#define LENGTH(name) ARG(name, DTYPES_INDEX, ARG_PARTIAL)

#define SORTED(name, dtypes, rule, scale)                                       \
    {                                                                           \
        SEGMENT_FIELDS(name, rule, scale, OP_DYNAMIC, dense_shape, sorted_eval, \
                       ROWS("data", dtypes), SORTED_IDS),                       \
            .grad = (rule) == TOTAL_PRODUCT ? segment_prod_grad : segment_grad  \
    }

const op_def op_segment_sum = SORTED("SegmentSum", DTYPES_NUMBER, TOTAL_SUM, SCALE_NONE);
const op_def op_segment_mean = SORTED("SegmentMean", DTYPES_NUMBER, TOTAL_SUM, SCALE_MEAN);
const op_def op_segment_prod = SORTED("SegmentProd", DTYPES_NUMBER, TOTAL_PRODUCT, SCALE_NONE);
const op_def op_segment_max = SORTED("SegmentMax", DTYPES_REAL, TOTAL_MAX, SCALE_NONE);
const op_def op_segment_min = SORTED("SegmentMin", DTYPES_REAL, TOTAL_MIN, SCALE_NONE);

/* The V2 forms of the sorted ops only add a promise that the ids are sorted. */
#define UNSORTED(id, total, dtypes, rule)                                                         \
    const op_def op_unsorted_segment_##id = {                                                     \
        .grad = (rule) == TOTAL_PRODUCT ? segment_prod_grad : segment_grad,                       \
        SEGMENT_FIELDS("UnsortedSegment" total, rule, SCALE_NONE, 0, dense_shape, unsorted_eval,  \
                       ARG("data", dtypes, ARG_T), ARG("segment_ids", DTYPES_INDEX | DTYPE(I16)), \
                       LENGTH("num_segments"))}

UNSORTED(sum, "Sum", DTYPES_NUMBER, TOTAL_SUM);
UNSORTED(prod, "Prod", DTYPES_NUMBER, TOTAL_PRODUCT);
UNSORTED(max, "Max", DTYPES_REAL, TOTAL_MAX);
UNSORTED(min, "Min", DTYPES_REAL, TOTAL_MIN);

/* Each comes in four forms. */
#define SPARSE_ARGS(data, dtypes) \
    ROWS(data, dtypes), ARG("indices", DTYPES_INDEX, ARG_U | ARG_RANK(1)), SORTED_IDS
#define SPARSE(id, op_name, dtypes, scale)                                                        \
    static void id##_rule(op_grad *g) { segment_sparse_grad(g, &op_##id##_grad); }                \
    const op_def op_##id = {SEGMENT_FIELDS(op_name, TOTAL_SUM, scale, OP_DYNAMIC, sparse_shape,   \
                                           sparse_eval, SPARSE_ARGS("data", dtypes)),             \
                            .grad = id##_rule};                                                   \
    const op_def op_##id##_with_num_segments = {                                                  \
        SEGMENT_FIELDS(op_name "WithNumSegments", TOTAL_SUM, scale, 0, sparse_shape, sparse_eval, \
                       SPARSE_ARGS("data", dtypes), LENGTH("num_segments")),                      \
        .grad = id##_rule};                                                                       \
    const op_def op_##id##_grad =                                                                 \
        SEGMENT(op_name "Grad", TOTAL_SUM, scale, 0, sparse_shape, sparse_grad_eval,              \
                SPARSE_ARGS("grad", DTYPES_FLOAT), LENGTH("output_dim0"));                        \
    const op_def op_##id##_grad_v2 = {                                                            \
        .name = op_name "GradV2",                                                                 \
        .inputs =                                                                                 \
            OP_ARGS(SPARSE_ARGS("grad", DTYPES_FLOAT), ARG("dense_output_dim0", DTYPE(I32))),     \
        .outputs = OP_ARGS(ARG("output", 0, ARG_T),                                               \
                           ARG("sorted_unique_indices", 0, ARG_U | ARG_RANK(1))),                 \
        .traits = OP_SYMBOLIC | OP_DYNAMIC,                                                       \
        .row = &(const segment_row){TOTAL_SUM, scale},                                            \
        .shape = reached_rows_shape,                                                              \
        .eval = sparse_grad_eval,                                                                 \
    }

SPARSE(sparse_segment_sum, "SparseSegmentSum", DTYPES_REAL, SCALE_NONE);
SPARSE(sparse_segment_mean, "SparseSegmentMean", DTYPES_FLOAT, SCALE_MEAN);
SPARSE(sparse_segment_sqrt_n, "SparseSegmentSqrtN", DTYPES_FLOAT, SCALE_SQRT_N);
