/* Counting values into bins. */
#include <math.h>

#include "ops/math/totals.h"
#include "ops/ops.h"

#define DTYPES_COUNTABLE (DTYPE(F32) | DTYPE(F64) | DTYPES_INDEX)

typedef struct {
    bool binary_output;
} bincount_attrs;

/* Rows of bins. Every Bincount op has `size` and `weights` as its last two operands. */
typedef struct {
    const tensor *values, *weights;
    bool binary;
    int64_t size;
    totals bins;
} tally;

static tufa_status *tally_shape(const op_types *t, int values, bool has_rows, int64_t rows) {
    const tensor_shape *weights = &t->in[t->in_count - 1].shape;
    int64_t size = tensor_int(t->in[t->in_count - 2].value, 0);
    REQUIRE(size >= 0, "size is %" PRId64 ", but must not be negative", size);
    REQUIRE(dim_compatible(shape_count(weights), 0) ||
                shape_compatible(weights, &t->in[values].shape),
            "weights has shape %s, but must be empty or have shape %s", SHAPE_TEXT(weights),
            SHAPE_TEXT(&t->in[values].shape));
    t->out[0].shape = has_rows ? SHAPE(rows, size) : SHAPE(size);
    return NULL;
}

static tufa_status *tally_start(op_call *call, int values, tally *out) {
    const bincount_attrs *attrs = call->attrs;
    const tensor *bins = &call->out[0];
    *out = (tally){.values = &call->in[values],
                   .weights = &call->in[call->in_count - 1],
                   .binary = attrs && attrs->binary_output,
                   .size = shape_last(&bins->shape)};
    return totals_new(call, TOTAL_SUM, bins->dtype, bins->count, &out->bins);
}

/* Counts the values from `begin` up to `end` into a row. Those past its last bin are dropped. */
static tufa_status *tally_add(const tally *t, int64_t row, int64_t begin, int64_t end) {
    tensor one = tensor_borrow(TUFA_I32, SHAPE_SCALAR, &(int32_t){1});
    for (int64_t i = begin; i < end; i++) {
        int64_t value = tensor_int(t->values, i);
        REQUIRE(value >= 0, "value %" PRId64 " is %" PRId64 ", but must not be negative", i, value);
        if (value >= t->size) continue;
        totals bin = totals_part(&t->bins, row * t->size + value, 1);
        if (t->binary) totals_fill(&bin, 1);
        else if (t->weights->count) totals_add_all(&bin, 0, t->weights, i, 1);
        else totals_add_all(&bin, 0, &one, 0, 1);
    }
    return NULL;
}

static tufa_status *flat_shape(const op_types *t) { return tally_shape(t, 0, false, 0); }

static tufa_status *dense_shape(const op_types *t) {
    const tensor_shape *input = &t->in[0].shape;
    REQUIRE(input->rank <= 2, "input has shape %s, but must have rank 2 or less",
            SHAPE_TEXT(input));
    return tally_shape(t, 0, input->rank == 2, input->dims[0]);
}

static tufa_status *dense_eval(op_call *call) {
    tally t;
    TRY(tally_start(call, 0, &t));
    int64_t rows = call->out[0].count / t.size, length = t.values->count / rows;
    for (int64_t row = 0; row < rows; row++)
        TRY(tally_add(&t, row, row * length, (row + 1) * length));
    totals_store(&t.bins, &call->out[0], 0);
    return NULL;
}

static tufa_status *sparse_shape(const op_types *t) {
    const tensor *dense = t->in[2].value;
    REQUIRE(dense->count > 0, "dense_shape is empty");
    TRY(op_expect_shape(t, 0, &SHAPE(t->in[1].shape.dims[0], dense->count)));
    REQUIRE(tensor_int(dense, 0) >= 0, "dense_shape has a negative dimension");
    return tally_shape(t, 1, dense->count > 1, tensor_int(dense, 0));
}

static tufa_status *sparse_eval(op_call *call) {
    const int64_t *indices = call->in[0].data, *dense = call->in[2].data;
    int64_t rank = call->in[2].count;
    tally t;
    TRY(tally_start(call, 1, &t));
    for (int64_t i = 0; i < t.values->count; i++, indices += rank) {
        for (int64_t axis = 0; axis < rank; axis++)
            REQUIRE(indices[axis] >= 0 && indices[axis] < dense[axis],
                    "indices[%" PRId64 "] is outside dense_shape", i);
        TRY(tally_add(&t, rank > 1 ? indices[0] : 0, i, i + 1));
    }
    totals_store(&t.bins, &call->out[0], 0);
    return NULL;
}

static tufa_status *ragged_shape(const op_types *t) {
    REQUIRE(t->in[0].shape.dims[0] != 0, "splits is empty");
    return tally_shape(t, 1, true, dim_add(t->in[0].shape.dims[0], -1));
}

static tufa_status *ragged_eval(op_call *call) {
    const int64_t *splits = call->in[0].data;
    int64_t rows = call->in[0].count - 1;
    tally t;
    TRY(tally_start(call, 1, &t));
    bool rises = splits[0] == 0 && splits[rows] == t.values->count;
    for (int64_t row = 0; row < rows; row++) rises &= splits[row] <= splits[row + 1];
    REQUIRE(rises, "splits must rise from 0 to the number of values, %" PRId64, t.values->count);
    for (int64_t row = 0; row < rows; row++) TRY(tally_add(&t, row, splits[row], splits[row + 1]));
    totals_store(&t.bins, &call->out[0], 0);
    return NULL;
}

#define BINCOUNT(op_name, result, ...)                                                          \
    .name = op_name,                                                                            \
    .inputs = OP_ARGS(__VA_ARGS__, ARG("size", DTYPES_INDEX, ARG_U | ARG_STATIC | ARG_RANK(0)), \
                      ARG("weights", DTYPES_COUNTABLE, ARG_T)),                                 \
    .outputs = OP_ARGS(ARG(result, 0, ARG_T)), .traits = OP_SYMBOLIC
#define BINARY_OUTPUT OP_ATTRS(bincount_attrs, OP_ATTR(bincount_attrs, binary_output, false))

const op_def op_bincount = {
    BINCOUNT("Bincount", "bins", ARG("arr", DTYPE(I32), ARG_U)),
    .shape = flat_shape,
    .eval = dense_eval,
};

const op_def op_dense_bincount = {
    BINCOUNT("DenseBincount", "output", ARG("input", DTYPES_INDEX, ARG_U)),
    .attrs = BINARY_OUTPUT,
    .shape = dense_shape,
    .eval = dense_eval,
};

const op_def op_sparse_bincount = {
    BINCOUNT("SparseBincount", "output", ARG("indices", DTYPE(I64)),
             ARG("values", DTYPES_INDEX, ARG_U | ARG_RANK(1)),
             ARG("dense_shape", DTYPE(I64), ARG_STATIC | ARG_RANK(1))),
    .attrs = BINARY_OUTPUT,
    .shape = sparse_shape,
    .eval = sparse_eval,
};

const op_def op_ragged_bincount = {
    BINCOUNT("RaggedBincount", "output", ARG("splits", DTYPE(I64), ARG_RANK(1)),
             ARG("values", DTYPES_INDEX, ARG_U)),
    .attrs = BINARY_OUTPUT,
    .shape = ragged_shape,
    .eval = ragged_eval,
};

typedef struct {
    tufa_dtype dtype;
} histogram_attrs;

static tufa_status *histogram_shape(const op_types *t) {
    int64_t bins = tensor_int(t->in[2].value, 0);
    TRY(op_expect_shape(t, 1, &SHAPE(2)));
    REQUIRE(bins > 0, "nbins is %" PRId64 ", but must be positive", bins);
    t->out[0].shape = SHAPE(bins);
    return NULL;
}

static tufa_status *histogram_eval(op_call *call) {
    const tensor *values = &call->in[0], *out = &call->out[0];
    double low = tensor_real(&call->in[1], 0), high = tensor_real(&call->in[1], 1);
    double bins = (double)out->count, step = high / bins - low / bins;
    REQUIRE(low < high, "value_range must rise");
    tensor_zero(out);
    for (int64_t i = 0; i < values->count; i++) {
        double value = tensor_real(values, i), offset = fmax(value, low) - low;
        REQUIRE(!isnan(value), "value %" PRId64 " is NaN", i);
        if (values->dtype == TUFA_F32) offset = (float)offset;
        int64_t bin = (int64_t)fmin(offset / step, bins - 1);
        tensor_set_int(out, bin, tensor_int(out, bin) + 1);
    }
    return NULL;
}

const op_def op_histogram_fixed_width = {
    .name = "HistogramFixedWidth",
    .inputs = OP_ARGS(ARG("values", DTYPES_COUNTABLE, ARG_T), ARG("value_range", 0, ARG_T),
                      ARG("nbins", DTYPE(I32), ARG_STATIC | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("out", DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(histogram_attrs, dtype))),
    .attrs = OP_ATTRS(histogram_attrs, OP_ATTR(histogram_attrs, dtype, TUFA_I32)),
    .traits = OP_ANY_RANK,
    .shape = histogram_shape,
    .eval = histogram_eval,
};
