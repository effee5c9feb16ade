/* Rules for sparse and ragged tensors. Their entries get an extent of their own, and indices or
 * splits tie each entry to its row. A dense shape's width is that of the longest row, so it varies.
 */
#include "analysis/facts.h"
#include "ops/parse/example_spec.h"
#include "tensor/element.h"

/* Makes results `indices` and `values` entries that belong along `target`; either may be -1. */
static int64_t make_entries(const site *s, int indices, int values, int64_t target, int rank) {
    int64_t entries = size_new(s->sizes, SIZE_EXTENT);
    if (values >= 0) *site_result(s, values) = SHAPE(entries);
    if (indices < 0) return entries;
    *site_result(s, indices) = SHAPE(entries, rank);
    s->out[indices] = (fact){.kind = rank == 1 ? FACT_POSITIONS : FACT_INDICES, .target = target};
    return entries;
}

static bool make_sparse(const site *s, int indices, int values, int shape, int64_t target) {
    make_entries(s, indices, values, target, 2);
    return site_set_sizes(s, shape, &SHAPE(target, size_new(s->sizes, SIZE_VARYING)));
}

static void make_splits(const site *s, int index, int64_t over, int64_t entries) {
    s->out[index] = (fact){.kind = FACT_SPLITS, .target = entries, .items = SHAPE(over)};
}

static bool is_vector_of_rows(const site *s, int operand) {
    return site_is(s, operand, FACT_ROWS) && site_shape(s, operand)->rank == 1;
}

/* Whether an operand places each slice of `values` along `target`, which no other row shares. */
static bool places(const site *s, int operand, int values, int64_t target) {
    const fact *f = site_fact(s, operand);
    return (f->kind == FACT_POSITIONS || f->kind == FACT_INDICES) && !f->is_pooled &&
           f->target == target && size_class_of(s->sizes, site_shape(s, operand)->dims[0]) &&
           (values < 0 || (site_axis(s, values) == 0 &&
                           site_shape(s, values)->dims[0] == site_shape(s, operand)->dims[0]));
}

/* Whether three operands are a sparse tensor with rows; *shape is then its dense shape. */
static bool is_sparse(const site *s, int indices, int values, int sizes_at, tensor_shape *shape) {
    *shape = site_sizes(s, sizes_at);
    return shape->rank > 0 && site_shape(s, indices)->rank == 2 &&
           (site_is(s, indices, FACT_INDICES) || site_shape(s, indices)->dims[1] == 1) &&
           places(s, indices, values, shape->dims[0]);
}

static bool parses(const site *s) {
    example_spec spec;
    if (!is_vector_of_rows(s, 0) || !site_shares_from(s, 1)) return false;
    tufa_status *error = example_spec_of_op(s->op, &s->analysis->arena, &spec);
    tufa_status_free(error);
    int64_t rows = site_shape(s, 0)->dims[0];
    for (const example_feature *f = spec.items; !error && f < spec.items + spec.count; f++) {
        const feature_results *r = &f->results;
        if (f->kind == FEATURE_SPARSE) make_sparse(s, r->indices, r->values, r->shape, rows);
        else if (f->kind == FEATURE_RAGGED)
            make_splits(s, r->value_splits, rows, make_entries(s, -1, r->values, rows, 0));
        else if (feature_varies(f)) s->out[r->values].kind = FACT_MIXED;
    }
    return !error;
}

static bool splits_strings(const site *s) {
    return is_vector_of_rows(s, 0) && site_shares_from(s, 1) &&
           make_sparse(s, 0, 1, 2, site_shape(s, 0)->dims[0]);
}

static bool finds(const site *s) {
    if (site_axis(s, 0) != 0) return false;
    make_entries(s, 0, -1, site_shape(s, 0)->dims[0], site_shape(s, 0)->rank);
    return true;
}

/* Each distinct value is as good as a row, as long as rows only read what is made of it. */
static bool pools(const site *s) {
    if (!is_vector_of_rows(s, 0)) return false;
    int64_t distinct = make_entries(s, -1, 0, 0, 0);
    *site_result(s, 1) = *site_shape(s, 0);
    s->out[1] = (fact){.kind = FACT_POSITIONS, .target = distinct, .is_pooled = true};
    return true;
}

/* An entry's place must not come to depend on a width that varies. */
static bool keeps_places(const site *s, const tensor_shape *from, const tensor_shape *to) {
    if (rowwise_axis(s->sizes, from) == 0) return rowwise_axis(s->sizes, to) == 0;
    int a = 0, b = 0;
    for (; a < from->rank && b < to->rank && dim_same(from->dims[a], to->dims[b]);) {
        for (a++; a < from->rank && from->dims[a] == 1;) a++;
        for (b++; b < to->rank && to->dims[b] == 1;) b++;
    }
    return a == from->rank && b == to->rank;
}

static bool reshapes(const site *s) {
    tensor_shape from, to = site_sizes(s, 2);
    if (!is_sparse(s, 0, -1, 1, &from) || !rowwise_reshape(s, &from, 0, &to) ||
        !keeps_places(s, &from, &to))
        return false;
    *site_result(s, 0) = SHAPE(site_shape(s, 0)->dims[0], to.rank);
    s->out[0] = (fact){.kind = to.rank == 1 ? FACT_POSITIONS : FACT_INDICES, .target = to.dims[0]};
    return site_set_sizes(s, 1, &to);
}

static bool fills_empty_rows(const site *s) {
    tensor_shape shape;
    if (!is_sparse(s, 0, 1, 2, &shape) || !site_is(s, 3, FACT_SHARED)) return false;
    make_entries(s, 0, 1, shape.dims[0], shape.rank);
    s->out[0].covers = true;
    *site_result(s, 2) = SHAPE(shape.dims[0]);
    s->out[3].kind = FACT_MIXED;
    return true;
}

static bool densifies(const site *s) {
    tensor_shape *shape = site_result(s, 0);
    return is_sparse(s, 0, site_is(s, 2, FACT_SHARED) && !site_shape(s, 2)->rank ? -1 : 2, 1,
                     shape) &&
           site_is(s, 3, FACT_SHARED) && rowwise_axis(s->sizes, shape) == 0;
}

static bool is_constant(const ir_value *value, double number) {
    const tensor *t = value->type.value;
    return t && t->count == 1 && dtype_in(t->dtype, DTYPES_REAL) && tensor_real(t, 0) == number;
}

/* An indicator column pads ids with -1 to the longest row, and sums their one-hot vectors. */
static bool sums(const site *s) {
    const ir_op *hot = ir_defined_by(s->op->in[0], &op_one_hot);
    ir_op *dense = hot ? ir_defined_by(hot->in[0], &op_sparse_to_dense) : NULL;
    if (site_is(s, 0, FACT_ROWS) || !dense)
        return site_is(s, 0, FACT_ROWS) && site_shares_from(s, 1);
    site ids = *s, vectors = *s;
    ids.op = dense, vectors.op = (ir_op *)hot;
    tensor_shape shape;
    if (!is_sparse(&ids, 0, 2, 1, &shape) || shape.rank != 2 || !is_constant(dense->in[3], -1) ||
        !site_shares_from(&vectors, 1) || site_attr(&vectors, "axis") != -1 ||
        !is_constant(hot->in[3], 0) || site_attr(s, "keep_dims") ||
        !(is_constant(s->op->in[1], -2) || is_constant(s->op->in[1], 1)))
        return false;
    *site_result(s, 0) = SHAPE(shape.dims[0], site_element(&vectors, 1, 0));
    return true;
}

enum { HAS_INDICES = 1, HAS_COUNT = 2 };

/* Without a count, the result ends at the last row that has an entry. */
static bool sums_segments(const site *s) {
    bool has_indices = s->detail & HAS_INDICES;
    int ids = 1 + has_indices;
    const fact *segments = site_fact(s, ids);
    int64_t count = s->detail & HAS_COUNT ? site_element(s, ids + 1, 0)
                    : segments->covers    ? segments->target
                                          : DIM_UNKNOWN;
    if (segments->kind != FACT_POSITIONS || site_shape(s, ids)->rank != 1 ||
        !places(s, ids, has_indices ? -1 : 0, count) || site_shape(s, 0)->rank < 1)
        return false;
    *site_result(s, 0) = *site_shape(s, 0);
    site_result(s, 0)->dims[0] = count;
    if (!has_indices) return true;
    if (site_shape(s, 1)->rank != 1 || site_shape(s, 1)->dims[0] != site_shape(s, ids)->dims[0])
        return false;
    if (site_is(s, 0, FACT_SHARED)) return site_is(s, 1, FACT_ROWS);
    return site_axis(s, 0) == 0 && site_is(s, 1, FACT_POSITIONS) &&
           site_fact(s, 1)->target == site_shape(s, 0)->dims[0];
}

static bool multiplies(const site *s) {
    tensor_shape shape;
    const tensor_shape *weights = site_shape(s, 3);
    if (!is_sparse(s, 0, 1, 2, &shape) || !site_is(s, 3, FACT_SHARED) || weights->rank != 2)
        return false;
    *site_result(s, 0) = SHAPE(shape.dims[0], weights->dims[!site_attr(s, "adjoint_b")]);
    return !site_attr(s, "adjoint_a") && rowwise_axis(s->sizes, &shape) == 0;
}

/* The operands are each sparse input's indices, then their values and shapes; then dense inputs. */
static bool crosses(const site *s) {
    int sparse = 0, at;
    while (sparse < s->op->in_count && site_is(s, sparse, FACT_INDICES)) sparse++;
    int64_t rows = sparse ? site_fact(s, 0)->target : site_shape(s, 0)->dims[0];
    tensor_shape shape;
    if (3 * sparse > s->op->in_count || (!sparse && site_axis(s, 0))) return false;
    for (at = 0; at < sparse; at++)
        if (!is_sparse(s, at, sparse + at, 2 * sparse + at, &shape) || shape.dims[0] != rows ||
            ir_operand_arg(s->op, at) != s->op->def->inputs.args)
            return false;
    for (at = 3 * sparse; at < s->op->in_count - s->detail; at++)
        if (site_axis(s, at) || site_shape(s, at)->rank != 2 || site_shape(s, at)->dims[0] != rows)
            return false;
    return site_shares_from(s, at) && make_sparse(s, 0, 1, 2, rows);
}

static bool is_empty(const site *s, int operand) {
    return site_is(s, operand, FACT_SHARED) && shape_count(site_shape(s, operand)) == 0;
}

/* The number of entries in each row; or of each value within a row. */
static bool counts(const site *s) {
    int64_t size = site_element(s, 1, 0);
    if (!is_empty(s, 2)) return false;
    if (site_is(s, 0, FACT_POSITIONS) && site_shape(s, 0)->rank == 1) {
        *site_result(s, 0) = SHAPE(size);
        return places(s, 0, -1, size);
    }
    if (!s->detail || site_axis(s, 0) || site_shape(s, 0)->rank != 2) return false;
    *site_result(s, 0) = SHAPE(site_shape(s, 0)->dims[0], size);
    return site_is(s, 1, FACT_SHARED);
}

/* concat([0], cumsum(bincount(rows))), as from_value_rowids has it. Those are sorted, or it fails.
 */
bool rowwise_makes_splits(const site *s) {
    if (s->op->def != &op_concat || s->op->in_count != 3 || !is_constant(s->op->in[0], 0))
        return false;
    site ends = *s, lengths = *s;
    if (!(ends.op = ir_defined_by(s->op->in[1], &op_cumsum)) || !site_is(&ends, 0, FACT_ROWS) ||
        site_attr(&ends, "exclusive") || site_attr(&ends, "reverse"))
        return false;
    lengths.op = ir_defined_by(ends.op->in[0], &op_bincount)
                     ?: ir_defined_by(ends.op->in[0], &op_dense_bincount);
    if (!lengths.op || !site_is(&lengths, 0, FACT_POSITIONS) ||
        (lengths.op->def == &op_dense_bincount && site_attr(&lengths, "binary_output")))
        return false;
    make_splits(s, 0, site_fact(&lengths, 0)->target, site_shape(&lengths, 0)->dims[0]);
    return true;
}

/* The extent that an operand's splits divide `values` along; or unknown. */
static int64_t split_over(const site *s, int splits, int values) {
    const fact *f = site_fact(s, splits);
    bool divides = f->kind == FACT_SPLITS && site_axis(s, values) == 0 &&
                   site_shape(s, values)->dims[0] == f->target;
    return divides ? f->items.dims[0] : DIM_UNKNOWN;
}

static bool makes_ngrams(const site *s) {
    int64_t over = split_over(s, 1, 0);
    make_splits(s, 1, over, make_entries(s, -1, 0, over, 0));
    return over != DIM_UNKNOWN;
}

static bool counts_ragged(const site *s) {
    *site_result(s, 0) = SHAPE(split_over(s, 0, 1), site_element(s, 2, 0));
    return rowwise_axis(s->sizes, site_result(s, 0)) == 0 && is_empty(s, 3);
}

/* Only with a width that is given: otherwise rows are padded to the longest. */
static bool pads_ragged(const site *s) {
    tensor_shape shape = site_sizes(s, 0);
    const tensor_shape *values = site_shape(s, 1);
    int64_t over = s->op->in_count == 4 ? split_over(s, 3, 1) : DIM_UNKNOWN;
    if (s->op->in_count == 5 && site_is(s, 4, FACT_POSITIONS) && !site_shape(s, 3)->rank &&
        places(s, 4, 1, site_element(s, 3, 0)))
        over = site_element(s, 3, 0);
    if (over == DIM_UNKNOWN || shape.rank != values->rank + 1 || shape.dims[1] < 0 ||
        (shape.dims[0] != -1 && shape.dims[0] != over))
        return false;
    shape.dims[0] = over;
    for (int axis = 2; axis < shape.rank; axis++)
        if (shape.dims[axis] == -1) shape.dims[axis] = values->dims[axis - 1];
    *site_result(s, 0) = shape;
    return site_is(s, 2, FACT_SHARED) && rowwise_axis(s->sizes, &shape) == 0;
}

/* Each row's values are placed among bounds: its own, or the same for all when there is one row. */
static bool searches(const site *s) {
    *site_result(s, 0) = *site_shape(s, 1);
    int axis = site_axis(s, 1);
    if (axis == 1) return site_is(s, 0, FACT_SHARED);
    return !axis && !site_axis(s, 0) && site_shape(s, 0)->dims[0] == site_shape(s, 1)->dims[0];
}

const rowwise_rule rowwise_sparse_rules[] = {
    {"ParseExample ParseExampleV2", parses, 0, false},
    {"StringSplit StringSplitV2", splits_strings, 0, false},
    {"Where", finds, 0, false},
    {"Unique", pools, 0, false},
    {"SparseReshape", reshapes, 0, false},
    {"SparseFillEmptyRows", fills_empty_rows, 0, false},
    {"SparseToDense", densifies, 0, false},
    {"Sum", sums, 0, false},
    {"SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin", sums_segments, 0, false},
    {"UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin", sums_segments,
     HAS_COUNT, false},
    {"SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", sums_segments, HAS_INDICES, false},
    {"SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments "
     "SparseSegmentSqrtNWithNumSegments",
     sums_segments, HAS_INDICES | HAS_COUNT, false},
    {"SparseTensorDenseMatMul", multiplies, 0, false},
    {"SparseCross", crosses, 0, false},
    {"SparseCrossV2", crosses, 1, false},
    {"SparseCrossHashed", crosses, 3, false},
    {"Bincount", counts, false, false},
    {"DenseBincount", counts, true, false},
    {"RaggedBincount", counts_ragged, 0, false},
    {"StringNGrams", makes_ngrams, 0, false},
    {"RaggedTensorToTensor", pads_ragged, 0, false},
    {"UpperBound LowerBound", searches, 0, false},
    {0},
};
