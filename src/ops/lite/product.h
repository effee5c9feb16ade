/* Sums of products with a quantized filter: convolutions and matrix products.
 *
 * With an integer input, each sum takes its bias, is requantized and is clamped by the activation.
 * With a float input the op is hybrid: it quantizes each image or row to 8 bits by its own range,
 * and scales the sums back to float. The bias, if there is one, is the last operand. */
#pragma once

#include "ops/lite/quant.h"
#include "ops/nn/window.h"

typedef struct {
    window_attrs window; /* of a convolution */
    lite_quant input, output; /* unless it is hybrid */
    attr_floats filter_scales; /* one, or one for each output channel */
    int64_t filter_zero_point;
    int activation;
    bool wide; /* sums are requantized as 64-bit numbers, which rounds differently */
    bool asymmetric; /* a hybrid op gives its input a zero point */
    tufa_dtype dtype; /* of the result */
} lite_product_attrs;

#define LITE_PRODUCT_ATTRS(...)                                                                  \
    OP_ATTRS(lite_product_attrs,                                                                 \
             __VA_ARGS__ __VA_OPT__(, ) LITE_QUANT_ATTRS(lite_product_attrs, input),             \
             LITE_QUANT_ATTRS(lite_product_attrs, output),                                       \
             OP_ATTR(lite_product_attrs, filter_scales),                                         \
             OP_ATTR(lite_product_attrs, filter_zero_point, 0),                                  \
             LITE_ACTIVATION_ATTR(lite_product_attrs), OP_ATTR(lite_product_attrs, wide, false), \
             OP_ATTR(lite_product_attrs, asymmetric, false), OP_ATTR(lite_product_attrs, dtype))

#define LITE_PRODUCT_INPUTS(rank, ...)                                                      \
    OP_ARGS(ARG("input", DTYPES_LITE | DTYPE(F32), rank), ARG("filter", DTYPES_LITE, rank), \
            __VA_ARGS__ __VA_OPT__(, ) ARG("bias", DTYPES_INDEX | DTYPE(F32), ARG_LIST))

#define LITE_PRODUCT_OUTPUT(rank)                                      \
    OP_ARGS(ARG("output", DTYPES_LITE | DTYPE(I32) | DTYPE(F32), rank, \
                ARG_DTYPE(lite_product_attrs, dtype)))

/* Checks everything but how the shapes of the input and the filter fit together. */
tufa_status *lite_product_check(const op_types *t, int64_t channels);

static inline int lite_bias_position(const op_def *def) { return def->inputs.count - 1; }

static inline float lite_filter_scale(const lite_product_attrs *a, int64_t channel) {
    return a->filter_scales.items[a->filter_scales.count == 1 ? 0 : channel];
}

/* How a hybrid op quantizes a sample, the part of its input that has a scale of its own:
 * clamp(round(zero_point + x * gain)). */
typedef struct {
    float scale, gain;
    int64_t zero_point;
    lite_range range;
} lite_sample;

/* For numbers from `low` to `high`, between which is zero. */
lite_sample lite_sample_of(float low, float high, bool asymmetric);

/* What turns a sum for this output channel into the result's scale. */
fixed_multiplier lite_product_multiplier(const ir_op *op, int64_t channel);

/* No sum of this many products of 16 and 8 bits overflows 32. */
enum { LITE_SAFE_TERMS = 256 };

/* A copy of the elements, less a zero point. */
tufa_status *lite_centre(const tensor *t, int64_t zero_point, mem_arena *arena, int16_t **out);

/* One call's state. */
typedef struct {
    const op_call *call;
    int64_t channels;
    int16_t *input; /* without its zero point */
    float *sample_scales; /* NULL unless it is hybrid */
    int64_t *bias;
    fixed_multiplier *multipliers;
    lite_range range;
} lite_product;

tufa_status *lite_product_start(const op_call *call, int64_t sample_size, lite_product *out);

/* Sets sums[i] to `x` times row `first + i` of the filter, seen as rows of `depth` numbers. */
void lite_product_rows(const lite_product *p, const int16_t *x, int64_t depth, int64_t first,
                       int64_t count, int64_t *sums);

/* Writes one row of the result from a sum for each channel, and spoils the sums. */
void lite_product_finish(const lite_product *p, int64_t sample, int64_t row, int64_t *sums);
