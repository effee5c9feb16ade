#include "export/quantize/format.h"

#include "ops/lite/quant.h"

/* Products of a few scales must still be normal floats. */
static const double LEAST_STEP = 1e-12;

quant_range range_clamp(quant_range r, quant_range bounds) {
    if (!range_is_known(r) || !range_is_known(bounds)) return r;
    return (quant_range){fmin(fmax(r.low, bounds.low), bounds.high),
                         fmax(fmin(r.high, bounds.high), bounds.low)};
}

/* Every weight and every activation passes through here, so it is written to be vectorised. */
quant_range range_of_floats(const float *x, int64_t count) {
    enum { LANES = 16 };
    float low[LANES], high[LANES];
    for (int k = 0; k < LANES; k++) low[k] = INFINITY, high[k] = -INFINITY;
    int64_t whole = count - count % LANES;
    for (const float *run = x; run < x + whole; run += LANES)
        for (int k = 0; k < LANES; k++) {
            low[k] = run[k] < low[k] ? run[k] : low[k];
            high[k] = run[k] > high[k] ? run[k] : high[k];
        }
    /* Not by range_join: GCC 12 for Arm crashes on a loop of fmin over widened floats. */
    quant_range r = RANGE_NONE;
    for (int k = 0; k < LANES; k++) {
        float last = whole + k < count ? x[whole + k] : NAN;
        if (low[k] < r.low) r.low = low[k];
        if (last < r.low) r.low = last;
        if (high[k] > r.high) r.high = high[k];
        if (last > r.high) r.high = last;
    }
    return r;
}

double format_step(quant_range r, tufa_dtype dtype) {
    r = range_join(r, (quant_range){0, 0});
    return dtype == TUFA_I16 ? range_magnitude(r) / INT16_MAX : (r.high - r.low) / UINT8_MAX;
}

quant_format format_for(quant_range r, tufa_dtype dtype) {
    if (format_step(r, dtype) == 0) r = (quant_range){-1, 1};
    double step = fmax(format_step(r, dtype), LEAST_STEP);
    int64_t zero_point = dtype == TUFA_I16 ? 0 : INT8_MIN + llround(-fmin(r.low, 0) / step);
    return (quant_format){dtype, (float)step, zero_point};
}

quant_range format_range(quant_format f) {
    lite_range codes = lite_dtype_range(f.dtype);
    return (quant_range){f.scale * (double)(codes.low - f.zero_point),
                         f.scale * (double)(codes.high - f.zero_point)};
}

quant_format format_as(quant_format f, tufa_dtype dtype) {
    int64_t shift = lite_dtype_range(dtype).low - lite_dtype_range(f.dtype).low;
    return (quant_format){dtype, f.scale, f.zero_point + shift};
}

quant_format format_of_mark(const export_node *node) {
    tufa_dtype dtype = node->options.num_bits > 8 ? TUFA_I16 : TUFA_I8;
    return format_for((quant_range){dtype == TUFA_I16 ? 0 : node->options.min, node->options.max},
                      dtype);
}

quant_format format_of(const export_tensor *t) {
    if (!t->scales.count) return FORMAT_FLOAT;
    return (quant_format){t->dtype, t->scales.items[0], t->zero_points.items[0]};
}

tufa_status *format_apply(export_model *m, quant_format f, export_tensor *t) {
    t->dtype = f.dtype, t->scales.count = t->zero_points.count = f.dtype != TUFA_F32;
    TRY_ALLOC(t->scales.items = arena_copy(&m->arena, &f.scale, sizeof f.scale));
    TRY_ALLOC(t->zero_points.items = arena_copy(&m->arena, &f.zero_point, sizeof f.zero_point));
    return NULL;
}
