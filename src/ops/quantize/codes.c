#include "ops/quantize/codes.h"

#include <math.h>

code_range code_range_of(tufa_dtype dtype, float min, float max) {
    double count = ldexp(1, 8 * (int)dtype_size(dtype));
    double lowest = dtype_in(dtype, DTYPE(QU8) | DTYPE(QU16)) ? 0 : -count / 2;
    return (code_range){min, max, lowest, lowest + count - 1};
}

code_range code_range_at(const op_call *call, int codes, int min) {
    return code_range_of(call->in[codes].dtype, (float)tensor_real(&call->in[min], 0),
                         (float)tensor_real(&call->in[min + 1], 0));
}

tufa_status *code_same_shape(const op_types *t) {
    t->out[0].shape = t->in[0].shape;
    return NULL;
}

void code_range_output(const op_call *call, float min, float max) {
    tensor_set_real(&call->out[call->out_count - 2], 0, min);
    tensor_set_real(&call->out[call->out_count - 1], 0, max);
}

static double count_of(code_range r) { return r.highest - r.lowest + 1; }

/* The width of the range with one step more. */
static double span_of(code_range r) { return (r.max - r.min) * (count_of(r) / (count_of(r) - 1)); }

float code_value(code_range r, double code) {
    if (r.min == r.max) return r.min;
    double step = span_of(r) / count_of(r);
    return (float)(roundf(r.min / (float)step) * (float)step + (code - r.lowest) * step);
}

double code_nearest(code_range r, float value) {
    if (r.min == r.max) return r.lowest;
    double scale = count_of(r) / span_of(r);
    return round(value * scale) - round(r.min * scale) + r.lowest;
}

double code_clamp(code_range r, double code) { return fmin(fmax(code, r.lowest), r.highest); }

int32_t code_convert(code_range from, code_range to, double code) {
    const float largest = 0x1.fffffep30f; /* that fits an int32_t */
    float step = (float)((from.max - from.min) / (count_of(from) - 1));
    float first = from.min == from.max ? from.min : roundf(from.min / step) * step;
    float value = (first - (float)from.lowest * step) + (float)code * step;
    float scale = to.min == to.max ? 0 : (float)((count_of(to) - 1) / (to.max - to.min));
    float nearest = roundf(value * scale) - (roundf(to.min * scale) - (float)to.lowest);
    return (int32_t)fmin(code_clamp(to, nearest), largest);
}
