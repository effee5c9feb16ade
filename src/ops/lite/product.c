#include "ops/lite/product.h"

#include <math.h>

#include "ops/ops.h"

static tufa_status *check_bias(const op_types *t, int64_t channels) {
    int count = t->in_count - lite_bias_position(t->def);
    REQUIRE(count <= 1, "has %d biases", count);
    if (count == 0) return NULL;
    const ir_type *bias = &t->in[t->in_count - 1];
    REQUIRE((bias->dtype == TUFA_F32) == (t->in[0].dtype == TUFA_F32),
            "the bias is %s, but the input is %s", dtype_name(bias->dtype),
            dtype_name(t->in[0].dtype));
    REQUIRE(dim_compatible(shape_count(&bias->shape), channels),
            "a bias of shape %s does not suit %" PRId64 " channels", SHAPE_TEXT(&bias->shape),
            channels);
    return NULL;
}

tufa_status *lite_product_check(const op_types *t, int64_t channels) {
    const lite_product_attrs *a = t->attrs;
    bool hybrid = t->in[0].dtype == TUFA_F32;
    REQUIRE(hybrid == (a->dtype == TUFA_F32), "cannot turn %s into %s", dtype_name(t->in[0].dtype),
            dtype_name(a->dtype));
    if (!hybrid) TRY(lite_check_ends(t, a->input, a->output));
    TRY(lite_check_quant("the filter", t->in[1].dtype, (lite_quant){1, a->filter_zero_point}));
    REQUIRE(a->filter_scales.count == 1 || dim_compatible(a->filter_scales.count, channels),
            "has %" PRId64 " scales for %" PRId64 " channels", a->filter_scales.count, channels);
    return check_bias(t, channels);
}

fixed_multiplier lite_product_multiplier(const ir_op *op, int64_t channel) {
    const lite_product_attrs *a = op->attrs;
    double scale = (double)a->input.scale * lite_filter_scale(a, channel);
    /* LiteRT's kernels that predate a scale for each channel take this product in float. */
    bool in_float =
        a->dtype == TUFA_U8 || (op->def == &op_lite_mat_mul && a->filter_scales.count == 1);
    return fixed_multiplier_of((in_float ? (float)scale : scale) / a->output.scale);
}

lite_sample lite_sample_of(float low, float high, bool asymmetric) {
    if (low == high) return (lite_sample){.scale = 1};
    float reach = fmaxf(-low, high);
    if (!asymmetric)
        return (lite_sample){reach / INT8_MAX, INT8_MAX / reach, 0, {-INT8_MAX, INT8_MAX}};
    double step = ((double)high - low) / UINT8_MAX;
    double zero = 1 - low / step < high / step ? INT8_MIN - low / step : INT8_MAX - high / step;
    return (lite_sample){(float)step,
                         1 / (float)step,
                         lround(fmin(fmax(zero, INT8_MIN), INT8_MAX)),
                         {INT8_MIN, INT8_MAX}};
}

/* Gives the scale. */
static float quantize_sample(const float *x, int64_t count, bool asymmetric, int16_t *out) {
    float low = 0, high = 0;
    for (int64_t i = 0; i < count; i++)
        low = x[i] < low ? x[i] : low, high = x[i] > high ? x[i] : high;
    lite_sample s = lite_sample_of(low, high, asymmetric);
    for (int64_t i = 0; i < count; i++)
        out[i] = (int16_t)(lite_clamp(lite_round((float)s.zero_point + x[i] * s.gain), s.range) -
                           s.zero_point);
    return s.scale;
}

static tufa_status *start_hybrid(lite_product *p, int64_t sample_size) {
    const lite_product_attrs *a = p->call->attrs;
    const tensor *x = &p->call->in[0];
    int64_t samples = sample_size ? x->count / sample_size : 0;
    TRY_NEW(p->input, p->call->scratch, x->count);
    TRY_NEW(p->sample_scales, p->call->scratch, samples + 1);
    for (int64_t i = 0; i < samples; i++)
        p->sample_scales[i] = quantize_sample(tensor_at(x, i * sample_size), sample_size,
                                              a->asymmetric, p->input + i * sample_size);
    return NULL;
}

tufa_status *lite_centre(const tensor *t, int64_t zero_point, mem_arena *arena, int16_t **out) {
    TRY_NEW(*out, arena, t->count);
    for (int64_t first = 0; first < t->count; first += LITE_RUN) {
        int64_t run[LITE_RUN], count = int_min(LITE_RUN, t->count - first);
        tensor_load_ints(t, first, count, run);
        for (int64_t i = 0; i < count; i++) (*out)[first + i] = (int16_t)(run[i] - zero_point);
    }
    return NULL;
}

static tufa_status *start_integer(lite_product *p) {
    const op_call *call = p->call;
    const lite_product_attrs *a = call->attrs;
    TRY(lite_centre(&call->in[0], a->input.zero_point, call->scratch, &p->input));
    TRY_NEW(p->bias, call->scratch, p->channels);
    if (call->in_count > lite_bias_position(call->op->def))
        tensor_load_ints(&call->in[call->in_count - 1], 0, p->channels, p->bias);
    TRY_NEW(p->multipliers, call->scratch, p->channels);
    for (int64_t c = 0; c < p->channels; c++)
        p->multipliers[c] = c && a->filter_scales.count == 1 ? p->multipliers[0]
                                                             : lite_product_multiplier(call->op, c);
    p->range = lite_activation_range(a->activation, a->dtype, a->output);
    return NULL;
}

tufa_status *lite_product_start(const op_call *call, int64_t sample_size, lite_product *out) {
    *out = (lite_product){.call = call, .channels = shape_last(&call->out[0].shape)};
    return call->in[0].dtype == TUFA_F32 ? start_hybrid(out, sample_size) : start_integer(out);
}

ALWAYS_INLINE int32_t weight_at(tufa_dtype dtype, const void *row, int64_t i) {
    return dtype == TUFA_I8 ? ((const int8_t *)row)[i] : ((const uint8_t *)row)[i];
}

ALWAYS_INLINE int64_t dot_bytes(tufa_dtype dtype, const int16_t *x, const void *row,
                                int64_t depth) {
    enum { LANES = 16 }; /* a loop over a whole number of vectors is vectorised at -O2 */
    int64_t total = 0, done = 0;
    while (depth - done >= LANES) {
        int64_t count = int_min(depth - done, LITE_SAFE_TERMS) & -LANES;
        int32_t sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += x[done + i] * (int16_t)weight_at(dtype, row, done + i);
        total += sum, done += count;
    }
    for (; done < depth; done++) total += x[done] * weight_at(dtype, row, done);
    return total;
}

static int64_t dot_shorts(const int16_t *x, const int16_t *row, int64_t depth) {
    int64_t total = 0;
    for (int64_t i = 0; i < depth; i++) total += x[i] * row[i];
    return total;
}

void lite_product_rows(const lite_product *p, const int16_t *x, int64_t depth, int64_t first,
                       int64_t count, int64_t *sums) {
    const tensor *filter = &p->call->in[1];
    int64_t zero_point = ((const lite_product_attrs *)p->call->attrs)->filter_zero_point,
            excess = 0;
    for (int64_t i = 0; zero_point && i < depth; i++) excess += zero_point * x[i];
    const char *row = tensor_at(filter, first * depth);
    size_t stride = (size_t)depth * dtype_size(filter->dtype);
    for (int64_t i = 0; i < count; i++, row += stride)
        if (filter->dtype == TUFA_I8) sums[i] = dot_bytes(TUFA_I8, x, row, depth) - excess;
        else if (filter->dtype == TUFA_U8) sums[i] = dot_bytes(TUFA_U8, x, row, depth) - excess;
        else sums[i] = dot_shorts(x, (const int16_t *)row, depth);
}

static void finish_hybrid(const lite_product *p, int64_t sample, int64_t row, const int64_t *sums) {
    const op_call *call = p->call;
    const lite_product_attrs *a = call->attrs;
    bool has_bias = call->in_count > lite_bias_position(call->op->def);
    const float *bias = call->in[call->in_count - 1].data;
    lite_bounds bounds = lite_activation_bounds(a->activation);
    float *out = tensor_at(&call->out[0], row * p->channels);
    float scale = p->sample_scales[call->in[0].count ? sample : 0];
    for (int64_t c = 0; c < p->channels; c++) {
        float y = (float)sums[c] * (scale * lite_filter_scale(a, c)) + (has_bias ? bias[c] : 0);
        out[c] = y < bounds.low ? bounds.low : y > bounds.high ? bounds.high : y;
    }
}

static void finish_integer(const lite_product *p, int64_t row, int64_t *sums) {
    const lite_product_attrs *a = p->call->attrs;
    for (int64_t c = 0; c < p->channels; c++) {
        int64_t sum = (int64_t)((uint64_t)sums[c] + (uint64_t)p->bias[c]);
        int64_t y = a->wide ? fixed_scale_wide(sum, p->multipliers[c])
                            : fixed_scale((int32_t)sum, p->multipliers[c]);
        sums[c] = lite_clamp(y + a->output.zero_point, p->range);
    }
    tensor_store_ints(&p->call->out[0], row * p->channels, p->channels, sums);
}

void lite_product_finish(const lite_product *p, int64_t sample, int64_t row, int64_t *sums) {
    if (p->sample_scales) finish_hybrid(p, sample, row, sums);
    else finish_integer(p, row, sums);
}
