/* Evenly spaced numbers. */
#include <math.h>

#include "ops/math/wide.h"
#include "ops/ops.h"

static tufa_status *check_direction(bool rises, bool falls, double delta) {
    REQUIRE(delta != 0, "delta is zero");
    REQUIRE(delta > 0 ? !falls : !rises, "start is %s limit, but delta is %s",
            falls ? "above" : "below", falls ? "positive" : "negative");
    return NULL;
}

static tufa_status *count_integers(int64_t start, int64_t limit, int64_t delta, double *out) {
    TRY(check_direction(start < limit, limit < start, (double)delta));
    uint64_t span = (uint64_t)int_max(start, limit) - (uint64_t)int_min(start, limit);
    uint64_t step = delta < 0 ? -(uint64_t)delta : (uint64_t)delta;
    uint64_t count = span ? (span - 1) / step + 1 : 0;
    *out = (double)count;
    return NULL;
}

static tufa_status *count_reals(tufa_dtype dtype, double start, double limit, double delta,
                                double *out) {
    TRY(check_direction(start < limit, limit < start, delta));
    *out = ceil(fabs(wide_round(dtype, wide_round(dtype, limit - start) / delta)));
    return NULL;
}

static tufa_status *range_shape(const op_types *t) {
    for (int i = 0; i < 3; i++)
        REQUIRE(t->in[i].shape.rank <= 1 && dim_compatible(shape_count(&t->in[i].shape), 1),
                "%s has shape %s, but must be a scalar", t->def->inputs.args[i].name,
                SHAPE_TEXT(&t->in[i].shape));
    const tensor *start = t->in[0].value, *limit = t->in[1].value, *delta = t->in[2].value;
    tufa_dtype dtype = t->in[0].dtype;
    if (!start || !limit || !delta) {
        if (!dtype_in(dtype, DTYPES_INDEX)) return NULL;
        int64_t end = ir_type_element(&t->in[1], 0);
        bool counts = ir_type_element(&t->in[0], 0) == 0 && ir_type_element(&t->in[2], 0) == 1;
        if (counts) t->out[0].shape = SHAPE(end);
        return NULL;
    }
    double count;
    if (dtype_in(dtype, DTYPES_INDEX))
        TRY(count_integers(tensor_int(start, 0), tensor_int(limit, 0), tensor_int(delta, 0),
                           &count));
    else
        TRY(count_reals(dtype, tensor_real(start, 0), tensor_real(limit, 0), tensor_real(delta, 0),
                        &count));
    REQUIRE(count <= LIMIT_ELEMENTS,
            "the range is not finite, or is over the limit of %" PRId64 " elements",
            LIMIT_ELEMENTS);
    t->out[0].shape = SHAPE((int64_t)count);
    return NULL;
}

/* Rounds after each step, as arithmetic in the output's dtype does. */
static void fill_reals(const tensor *out, double start, double delta) {
    for (int64_t i = 0; i < out->count; i++)
        tensor_set_real(out, i,
                        start + wide_round(out->dtype, wide_round(out->dtype, (double)i) * delta));
}

static tufa_status *range_eval(op_call *call) {
    const tensor *start = &call->in[0], *delta = &call->in[2], *out = &call->out[0];
    if (dtype_in(out->dtype, DTYPES_FLOAT)) {
        fill_reals(out, tensor_real(start, 0), tensor_real(delta, 0));
        return NULL;
    }
    uint64_t value = (uint64_t)tensor_int(start, 0), step = (uint64_t)tensor_int(delta, 0);
    for (int64_t i = 0; i < out->count; i++, value += step) tensor_set_int(out, i, (int64_t)value);
    return NULL;
}

#define RANGE_BOUND(name) ARG(name, DTYPES_FLOAT | DTYPES_INDEX, ARG_T | ARG_PARTIAL)

const op_def op_range = {
    .name = "Range",
    .inputs = OP_ARGS(RANGE_BOUND("start"), RANGE_BOUND("limit"), RANGE_BOUND("delta")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(1))),
    .traits = OP_SYMBOLIC,
    .shape = range_shape,
    .eval = range_eval,
};

static tufa_status *lin_space_shape(const op_types *t) {
    int64_t count = tensor_int(t->in[2].value, 0);
    REQUIRE(count > 0, "num is %" PRId64 ", but must be positive", count);
    t->out[0].shape = SHAPE(count);
    return NULL;
}

static tufa_status *lin_space_eval(op_call *call) {
    const tensor *out = &call->out[0];
    double start = tensor_real(&call->in[0], 0), stop = tensor_real(&call->in[1], 0);
    double span = wide_round(out->dtype, stop - start);
    fill_reals(out, start, wide_round(out->dtype, span / (double)int_max(out->count - 1, 1)));
    tensor_set_real(out, out->count - 1, stop);
    tensor_set_real(out, 0, start);
    return NULL;
}

const op_def op_lin_space = {
    .name = "LinSpace",
    .inputs = OP_ARGS(ARG("start", DTYPES_FLOAT, ARG_T | ARG_RANK(0)),
                      ARG("stop", 0, ARG_T | ARG_RANK(0)),
                      ARG("num", DTYPES_INDEX, ARG_STATIC | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(1))),
    .shape = lin_space_shape,
    .eval = lin_space_eval,
};
