/* One arithmetic sequence in each row. */
#include <math.h>

#include "ops/ops.h"
#include "ops/ragged/ragged.h"

typedef struct {
    tufa_dtype Tsplits;
} ragged_range_attrs;

enum { STARTS, LIMITS, DELTAS };

static tufa_status *range_shape(const op_types *t) {
    tensor_shape rows = SHAPE_UNKNOWN;
    for (int i = 0; i < t->in_count; i++) {
        REQUIRE(t->in[i].shape.rank <= 1, "%s must be a scalar or a vector",
                t->def->inputs.args[i].name);
        if (t->in[i].shape.rank) TRY(shape_merge(&rows, &t->in[i].shape, &rows));
    }
    t->out[0].shape = SHAPE(rows.rank == RANK_UNKNOWN ? 2 : dim_add(rows.dims[0], 1));
    return NULL;
}

static int64_t int_at(const tensor *t, int64_t row) {
    return tensor_int(t, t->shape.rank ? row : 0);
}
static double real_at(const tensor *t, int64_t row) {
    return tensor_real(t, t->shape.rank ? row : 0);
}

/* Each step is rounded as in TensorFlow, since the last bit can decide a length. */
static double rounded(double x, tufa_dtype dtype) { return dtype == TUFA_F32 ? (float)x : x; }

static double row_length(const tensor *in, int64_t row) {
    tufa_dtype dtype = in->dtype;
    if (dtype_in(dtype, DTYPES_FLOAT)) {
        double span = rounded(real_at(&in[LIMITS], row) - real_at(&in[STARTS], row), dtype);
        return ceil(rounded(span / real_at(&in[DELTAS], row), dtype));
    }
    int64_t start = int_at(&in[STARTS], row), limit = int_at(&in[LIMITS], row),
            delta = int_at(&in[DELTAS], row);
    if (delta > 0 ? limit <= start : limit >= start) return 0;
    uint64_t sign = delta > 0 ? 1 : UINT64_MAX, span = ((uint64_t)limit - (uint64_t)start) * sign;
    uint64_t length = (span - 1) / ((uint64_t)delta * sign) + 1;
    return (double)length;
}

static void fill_row(const tensor *in, int64_t row, const tensor *values, int64_t begin,
                     int64_t end) {
    if (dtype_in(in->dtype, DTYPES_FLOAT)) {
        double value = real_at(&in[STARTS], row), delta = real_at(&in[DELTAS], row);
        for (int64_t i = begin; i < end; value = rounded(value + delta, in->dtype))
            tensor_set_real(values, i++, value);
        return;
    }
    uint64_t value = (uint64_t)int_at(&in[STARTS], row), delta = (uint64_t)int_at(&in[DELTAS], row);
    for (int64_t i = begin; i < end; value += delta) tensor_set_int(values, i++, (int64_t)value);
}

static tufa_status *range_eval(op_call *call) {
    int64_t rows = 1, *splits;
    for (int i = 0; i < call->in_count; i++)
        if (call->in[i].shape.rank) rows = call->in[i].count;
    TRY_NEW(splits, call->scratch, rows + 1);
    for (int64_t row = 0; row < rows; row++) {
        REQUIRE(real_at(&call->in[DELTAS], row) != 0, "the delta of row %" PRId64 " is zero", row);
        double length = row_length(call->in, row);
        REQUIRE(length <= (double)(LIMIT_ELEMENTS - splits[row]), "row %" PRId64 " is too long",
                row);
        splits[row + 1] = splits[row] + (int64_t)fmax(length, 0);
    }
    TRY(ragged_alloc_splits(call->env->budget, rows, splits[rows], &call->out[0]));
    tensor_store_ints(&call->out[0], 0, rows + 1, splits);
    TRY(op_allocate(call, 1, &SHAPE(splits[rows])));
    for (int64_t row = 0; row < rows; row++)
        fill_row(call->in, row, &call->out[1], splits[row], splits[row + 1]);
    return NULL;
}

const op_def op_ragged_range = {
    .name = "RaggedRange",
    .inputs = OP_ARGS(ARG("starts", DTYPES_INDEX | DTYPE(F32) | DTYPE(F64), ARG_T),
                      ARG("limits", 0, ARG_T), ARG("deltas", 0, ARG_T)),
    .outputs = OP_ARGS(
        ARG("rt_nested_splits", DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(ragged_range_attrs, Tsplits)),
        ARG("rt_dense_values", 0, ARG_T | ARG_RANK(1))),
    .attrs = OP_ATTRS(ragged_range_attrs, OP_ATTR(ragged_range_attrs, Tsplits, TUFA_I64)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = range_shape,
    .eval = range_eval,
};
