/* Counting each row's values into a sparse tensor, as tf.sparse.bincount does. */
#include "ops/ops.h"
#include "ops/ragged/ragged.h"
#include "ops/sparse/sparse.h"

typedef struct {
    int64_t minlength, maxlength; /* negative for none */
    bool binary_output;
} count_attrs;

/* Values, and the row of each. With no `row_of`, they and their counts are vectors. */
typedef struct {
    const tensor *values;
    int64_t rows, *row_of;
} counted;

/* An entry at (row, value) for each value that counts, with its weight. `dims` has room for two. */
static tufa_status *list_entries(op_call *call, counted in, int64_t *dims, sparse_tensor *out) {
    const count_attrs *attrs = call->attrs;
    const tensor *weights = &call->in[call->in_count - 1];
    REQUIRE(!weights->count || shape_same(&weights->shape, &in.values->shape),
            "weights has shape %s, but must be empty or have shape %s", SHAPE_TEXT(&weights->shape),
            SHAPE_TEXT(&in.values->shape));
    int rank = in.row_of ? 2 : 1;
    int64_t *indices, count = 0, length = int_max(attrs->minlength, 1);
    double *amounts;
    TRY_NEW(indices, call->scratch, rank * in.values->count);
    TRY_NEW(amounts, call->scratch, in.values->count);
    for (int64_t i = 0; i < in.values->count; i++) {
        int64_t value = tensor_int(in.values, i);
        REQUIRE(value >= 0 && value < INT64_MAX, "%" PRId64 " cannot be counted", value);
        if (attrs->maxlength >= 0 && value >= attrs->maxlength) continue;
        if (in.row_of) indices[count * rank] = in.row_of[i];
        indices[count * rank + rank - 1] = value;
        amounts[count++] = weights->count ? tensor_real(weights, i) : 1;
        length = int_max(length, value + 1);
    }
    dims[0] = in.rows;
    dims[rank - 1] = attrs->maxlength >= 0 ? attrs->maxlength : length;
    *out =
        (sparse_tensor){count, rank, indices, dims, tensor_borrow(TUFA_F64, SHAPE(count), amounts)};
    return NULL;
}

static tufa_status *count_rows(op_call *call, counted in) {
    const count_attrs *attrs = call->attrs;
    int64_t dims[2], *firsts, distinct = 0;
    sparse_tensor s = {0};
    TRY(list_entries(call, in, dims, &s));
    TRY(sparse_sort(call, &s));
    double *totals;
    TRY_NEW(firsts, call->scratch, s.count);
    TRY_NEW(totals, call->scratch, s.count);
    for (int64_t i = 0; i < s.count; i++) {
        if (!i || sparse_compare(sparse_index(&s, i - 1), sparse_index(&s, i), s.rank))
            firsts[distinct++] = i;
        double *total = &totals[distinct - 1];
        *total = attrs->binary_output ? 1 : *total + tensor_real(&s.values, i);
    }
    TRY(sparse_pick(call, firsts, distinct, &s));
    TRY(op_scratch_tensor(call, call->out[1].dtype, &SHAPE(distinct), &s.values));
    tensor_store_reals(&s.values, 0, distinct, totals);
    return sparse_output(call, 0, 1, &s);
}

static tufa_status *dense_eval(op_call *call) {
    counted in = {.values = &call->in[0]};
    REQUIRE(in.values->shape.rank <= 2, "values must be a vector or a matrix");
    if (in.values->shape.rank == 2) {
        in.rows = in.values->shape.dims[0];
        TRY_NEW(in.row_of, call->scratch, in.values->count);
        for (int64_t i = 0; i < in.values->count; i++) in.row_of[i] = i / in.values->shape.dims[1];
    }
    return count_rows(call, in);
}

static tufa_status *sparse_shape(const op_types *t) { return sparse_expect(t, 0); }

static tufa_status *sparse_eval(op_call *call) {
    sparse_tensor s;
    TRY(sparse_at(call->in, &s));
    REQUIRE(s.rank > 0, "dense_shape is empty");
    TRY(sparse_check_bounds(&s));
    counted in = {.values = &call->in[1], .rows = s.dims[0]};
    if (s.rank > 1) {
        TRY_NEW(in.row_of, call->scratch, s.count);
        for (int64_t i = 0; i < s.count; i++) in.row_of[i] = sparse_index(&s, i)[0];
    }
    return count_rows(call, in);
}

static tufa_status *ragged_eval(op_call *call) {
    ragged_tensor r;
    TRY(ragged_of(call->in, 1, call->scratch, &r));
    counted in = {.values = r.values, .rows = r.rows[0]};
    TRY_NEW(in.row_of, call->scratch, r.values->count);
    for (int64_t row = 0; row < in.rows; row++)
        for (int64_t i = r.splits[0][row]; i < r.splits[0][row + 1]; i++) in.row_of[i] = row;
    return count_rows(call, in);
}

#define COUNTS(...)                                                                                \
    .inputs = OP_ARGS(__VA_ARGS__, ARG("weights", DTYPE(F32) | DTYPE(F64) | DTYPES_INDEX, ARG_T)), \
    .outputs = OP_ARGS(SPARSE_INDICES("output_indices"), SPARSE_VALUES("output_values", 0),        \
                       SPARSE_SHAPE("output_dense_shape")),                                        \
    .attrs = OP_ATTRS(count_attrs, OP_ATTR(count_attrs, minlength, -1),                            \
                      OP_ATTR(count_attrs, maxlength, -1), OP_ATTR(count_attrs, binary_output)),   \
    .traits = OP_DYNAMIC

const op_def op_dense_count_sparse_output = {
    .name = "DenseCountSparseOutput",
    COUNTS(ARG("values", DTYPES_INDEX, ARG_MIN_RANK(1))),
    .eval = dense_eval,
};

const op_def op_sparse_count_sparse_output = {
    .name = "SparseCountSparseOutput",
    COUNTS(SPARSE_INDICES("indices"), ARG("values", DTYPES_INDEX, ARG_RANK(1)),
           SPARSE_SHAPE("dense_shape")),
    .shape = sparse_shape,
    .eval = sparse_eval,
};

const op_def op_ragged_count_sparse_output = {
    .name = "RaggedCountSparseOutput",
    COUNTS(ARG("splits", DTYPE(I64), ARG_RANK(1)), ARG("values", DTYPES_INDEX, ARG_RANK(1))),
    .eval = ragged_eval,
};
