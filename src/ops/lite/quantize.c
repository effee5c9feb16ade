/* Between real numbers and quantized ones. */
#include "ops/lite/quantize.h"

#include "ops/ops.h"

static tufa_status *convert_shape(const op_types *t) {
    const lite_quantize_attrs *attrs = t->attrs;
    const tensor_shape *shape = &t->in[0].shape;
    int64_t count = attrs->scales.count;
    REQUIRE(count > 0 && attrs->zero_points.count == count,
            "has %" PRId64 " scales and %" PRId64 " zero points", count, attrs->zero_points.count);
    for (int64_t i = 0; i < count; i++)
        REQUIRE(attrs->zero_points.items[i] == (int32_t)attrs->zero_points.items[i],
                "a zero point does not fit in int32");
    REQUIRE(count == 1 || (attrs->axis >= 0 && attrs->axis < shape->rank &&
                           dim_compatible(shape->dims[attrs->axis], count)),
            "%" PRId64 " scales do not suit axis %" PRId64 " of shape %s", count, attrs->axis,
            SHAPE_TEXT(shape));
    return op_same_shape(t);
}

/* Converts at most LITE_RUN elements that share their scale. */
typedef void convert_run(const op_call *call, int64_t first, int64_t count, lite_quant quant);

static void quantize_run(const op_call *call, int64_t first, int64_t count, lite_quant quant) {
    const float *x = tensor_at(&call->in[0], first);
    lite_range range = lite_dtype_range(call->out[0].dtype);
    int64_t y[LITE_RUN];
    for (int64_t i = 0; i < count; i++)
        y[i] = lite_clamp(lite_round(x[i] / quant.scale) + quant.zero_point, range);
    tensor_store_ints(&call->out[0], first, count, y);
}

static void dequantize_run(const op_call *call, int64_t first, int64_t count, lite_quant quant) {
    float *y = tensor_at(&call->out[0], first);
    int64_t x[LITE_RUN];
    tensor_load_ints(&call->in[0], first, count, x);
    for (int64_t i = 0; i < count; i++) y[i] = quant.scale * (float)(x[i] - quant.zero_point);
}

static tufa_status *convert(op_call *call, convert_run *run) {
    const lite_quantize_attrs *attrs = call->attrs;
    const tensor *x = &call->in[0];
    int64_t channels = attrs->scales.count;
    int64_t length =
        channels == 1 ? x->count : shape_product(&x->shape, (int)attrs->axis + 1, x->shape.rank);
    for (int64_t first = 0, c = 0; first < x->count; first += length) {
        lite_quant quant = {attrs->scales.items[c], attrs->zero_points.items[c]};
        for (int64_t i = 0; i < length; i += LITE_RUN)
            run(call, first + i, int_min(LITE_RUN, length - i), quant);
        if (++c == channels) c = 0;
    }
    return NULL;
}

static tufa_status *quantize_eval(op_call *call) { return convert(call, quantize_run); }
static tufa_status *dequantize_eval(op_call *call) { return convert(call, dequantize_run); }

#define CONVERSION(from, to)                                                                       \
    .inputs = OP_ARGS(ARG("input", from)),                                                         \
    .outputs = OP_ARGS(ARG("output", to, 0, ARG_DTYPE(lite_quantize_attrs, dtype))),               \
    .attrs = OP_ATTRS(lite_quantize_attrs, OP_ATTR(lite_quantize_attrs, scales),                   \
                      OP_ATTR(lite_quantize_attrs, zero_points),                                   \
                      OP_ATTR(lite_quantize_attrs, axis, 0), OP_ATTR(lite_quantize_attrs, dtype)), \
    .traits = OP_SYMBOLIC, .shape = convert_shape

const op_def op_lite_quantize = {
    .name = "LiteQuantize", CONVERSION(DTYPE(F32), DTYPES_LITE), .eval = quantize_eval};

const op_def op_lite_dequantize = {
    .name = "LiteDequantize", CONVERSION(DTYPES_LITE, DTYPE(F32)), .eval = dequantize_eval};
