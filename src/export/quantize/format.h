/* Ranges of real numbers, and the integers that stand for them. */
#pragma once

#include <math.h>

#include "export/graph.h"

typedef struct {
    double low, high;
} quant_range;

#define RANGE_NONE ((quant_range){INFINITY, -INFINITY})
#define RANGE_ALL ((quant_range){-INFINITY, INFINITY})

static inline bool range_is_known(quant_range r) { return r.low <= r.high; }
static inline double range_magnitude(quant_range r) { return fmax(-r.low, r.high); }
static inline bool range_covers(quant_range r, quant_range part) {
    return r.low <= part.low && part.high <= r.high;
}
static inline quant_range range_join(quant_range a, quant_range b) {
    return (quant_range){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* Masks hold the largest float as often as they do infinity. */
static inline bool range_is_finite(quant_range r) { return range_magnitude(r) < 1e30; }

/* Where numbers in `r` end up once they are clamped. */
quant_range range_clamp(quant_range r, quant_range bounds);

/* NaN is passed over. */
quant_range range_of_floats(const float *x, int64_t count);

/* real = scale * (code - zero_point), unless the dtype is float32. */
typedef struct {
    tufa_dtype dtype;
    float scale;
    int64_t zero_point;
} quant_format;

#define FORMAT_FLOAT ((quant_format){.dtype = TUFA_F32})

static inline bool format_same(quant_format a, quant_format b) {
    return a.dtype == b.dtype && a.scale == b.scale && a.zero_point == b.zero_point;
}

/* The finest that covers the range and has a code for zero. That of int16 is symmetric. */
quant_format format_for(quant_range r, tufa_dtype dtype);

/* The step of that format; 0 for a range of only zeros. */
double format_step(quant_range r, tufa_dtype dtype);

quant_range format_range(quant_format f);

/* The same real numbers in another dtype of that size. */
quant_format format_as(quant_format f, tufa_dtype dtype);

/* That of a FAKE_QUANT node which quantize_prepare made. */
quant_format format_of_mark(const export_node *node);

quant_format format_of(const export_tensor *t);
tufa_status *format_apply(export_model *m, quant_format f, export_tensor *t);
