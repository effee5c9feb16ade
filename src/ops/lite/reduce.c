/* Means, sums and products of quantized numbers. */
#include "ops/lite/reduce.h"

#include <math.h>

#include "ops/ops.h"
#include "tensor/walk.h"

tufa_status *lite_reduce_axes(const tensor *axes, int rank, unsigned *out) {
    *out = 0;
    for (int64_t i = 0; i < axes->count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(axes, i), rank, &axis));
        *out |= 1u << axis;
    }
    return NULL;
}

static tensor_shape reduced_shape(const tensor_shape *shape, unsigned mask, bool keep_dims) {
    tensor_shape out = SHAPE_SCALAR;
    for (int i = 0; i < shape->rank; i++)
        if (!(mask >> i & 1)) out.dims[out.rank++] = shape->dims[i];
        else if (keep_dims) out.dims[out.rank++] = 1;
    return out;
}

static tufa_status *reduce_shape(const op_types *t) {
    const lite_reduce_attrs *a = t->attrs;
    unsigned mask;
    TRY(lite_check_ends(t, a->input, a->output));
    TRY(lite_reduce_axes(t->in[1].value, t->in[0].shape.rank, &mask));
    t->out[0].shape = reduced_shape(&t->in[0].shape, mask, a->keep_dims);
    return NULL;
}

/* A product takes its multiplier once for each, and so stays in range. */
fixed_multiplier lite_reduce_multiplier(const lite_reduce_attrs *a, int64_t count) {
    if (a->function == LITE_PRODUCT)
        return fixed_multiplier_of(a->input.scale / pow(a->output.scale, 1.0 / (double)count));
    fixed_multiplier m = fixed_multiplier_of((double)a->input.scale / a->output.scale);
    if (a->function == LITE_SUM) return m;
    int shift = (int)int_min(63 - __builtin_clzll((uint64_t)count), int_min(32, 31 + m.shift));
    return (fixed_multiplier){(int32_t)(((int64_t)m.mantissa << shift) / count), m.shift - shift};
}

#define NO_FACTOR_YET INT64_MIN

static void accumulate(const lite_reduce_attrs *a, fixed_multiplier m, const tensor *x,
                       const tensor_shape *kept, int64_t *totals) {
    tensor_walk w = walk_over(&x->shape);
    walk_add_broadcast(&w, kept);
    WALK_EACH(&w) {
        for (int64_t first = 0; first < w.length; first += LITE_RUN) {
            int64_t run[LITE_RUN], count = int_min(LITE_RUN, w.length - first);
            int64_t *total = totals + w.at[0] + first * w.step[0];
            tensor_load_ints(x, w.first + first, count, run);
            for (int64_t i = 0; i < count; i++, total += w.step[0]) {
                int64_t term = run[i] - a->input.zero_point;
                if (a->function != LITE_PRODUCT) *total += term;
                else *total = *total == NO_FACTOR_YET ? term : fixed_scale_wide(*total * term, m);
            }
        }
    }
}

static tufa_status *reduce_eval(op_call *call) {
    const lite_reduce_attrs *a = call->attrs;
    const tensor *x = &call->in[0], *y = &call->out[0];
    bool multiplies = a->function == LITE_PRODUCT;
    tensor_zero(y);
    if (x->count == 0) return NULL;
    unsigned mask;
    int64_t *totals;
    TRY(lite_reduce_axes(&call->in[1], x->shape.rank, &mask));
    TRY_NEW(totals, call->scratch, y->count);
    for (int64_t i = 0; multiplies && i < y->count; i++) totals[i] = NO_FACTOR_YET;

    tensor_shape kept = reduced_shape(&x->shape, mask, true);
    fixed_multiplier m = lite_reduce_multiplier(a, x->count / y->count);
    accumulate(a, m, x, &kept, totals);
    lite_range range = lite_dtype_range(y->dtype);
    for (int64_t i = 0; i < y->count; i++) {
        bool wide = multiplies || totals[i] != (int32_t)totals[i];
        int64_t scaled = wide ? fixed_scale_wide(totals[i], m) : fixed_scale((int32_t)totals[i], m);
        totals[i] = lite_clamp(scaled + a->output.zero_point, range);
    }
    tensor_store_ints(y, 0, y->count, totals);
    return NULL;
}

const op_def op_lite_reduce = {
    .name = "LiteReduce",
    .inputs = OP_ARGS(ARG("input", DTYPES_LITE, ARG_T), ARG("axes", DTYPES_INDEX, ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(lite_reduce_attrs, OP_ENUM(lite_reduce_attrs, function, "MEAN SUM PRODUCT"),
                      LITE_QUANT_ATTRS(lite_reduce_attrs, input),
                      LITE_QUANT_ATTRS(lite_reduce_attrs, output),
                      OP_ATTR(lite_reduce_attrs, keep_dims, false)),
    .traits = OP_SYMBOLIC,
    .shape = reduce_shape,
    .eval = reduce_eval,
};
