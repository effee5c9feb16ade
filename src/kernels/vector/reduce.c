/* Sums, maxima and minima. Long runs are halved again and again, so a sum's rounding error grows
 * with the logarithm of its length. */
#include "kernels/vector/entries.h"

enum { VECTORS = 4, LONGEST_RUN = 128 };

/* Several vectors side by side. */
typedef struct {
    vec_f32 v[VECTORS];
} strip;
enum { STRIP_LANES = VECTORS * VEC_LANES };

ALWAYS_INLINE float identity_of(reduce_function function) {
    return function == REDUCE_SUM ? -0.0F : function == REDUCE_MAX ? -INFINITY : INFINITY;
}

ALWAYS_INLINE vec_f32 combine(reduce_function function, vec_f32 a, vec_f32 b) {
    if (function == REDUCE_SUM) return a + b;
    return function == REDUCE_MAX ? vec_max_or_nan(b, a) : vec_min_or_nan(b, a);
}

ALWAYS_INLINE strip reduce_run(reduce_function function, const float *in, int64_t length,
                               int64_t step, int64_t width) {
    const float identity = identity_of(function);
    strip total;
    VEC_FOR(j, VECTORS) total.v[j] = vec_splat(identity);
    for (int64_t i = 0; i < length; i++)
        VEC_FOR(j, VECTORS) {
            const float *from = in + i * step + j * VEC_LANES;
            int64_t left = width - j * VEC_LANES;
            if (left >= VEC_LANES) total.v[j] = combine(function, total.v[j], vec_load(from));
            else if (left > 0)
                total.v[j] =
                    combine(function, total.v[j], vec_load_filled(from, (int)left, identity));
        }
    return total;
}

/* Down `length` rows of `width` floats. */
static strip reduce_strip(reduce_function function, const float *in, int64_t length, int64_t step,
                          int64_t width) {
    if (length <= LONGEST_RUN) {
        if (function == REDUCE_SUM) return reduce_run(REDUCE_SUM, in, length, step, width);
        return reduce_run(function, in, length, step, width);
    }
    int64_t half = length / 2;
    strip a = reduce_strip(function, in, half, step, width);
    strip b = reduce_strip(function, in + half * step, length - half, step, width);
    VEC_FOR(j, VECTORS) a.v[j] = combine(function, a.v[j], b.v[j]);
    return a;
}

/* A contiguous run is read as rows of one strip, whose lanes are then combined. */
static float reduce_contiguous(reduce_function function, const float *in, int64_t length) {
    int64_t rows = length / STRIP_LANES;
    strip body = reduce_strip(function, in, rows, STRIP_LANES, STRIP_LANES);
    strip tail = reduce_run(function, in + rows * STRIP_LANES, 1, 0, length % STRIP_LANES);
    vec_f32 lanes = vec_splat(identity_of(function)), total = lanes;
    VEC_FOR(j, VECTORS) lanes = combine(function, lanes, combine(function, body.v[j], tail.v[j]));
    VEC_FOR(i, VEC_LANES) total = combine(function, total, vec_splat(lanes[i]));
    return total[0];
}

void VEC_NAME(kernel_reduce)(const reduce_block *r) {
    if (r->step == 1) {
        *r->out = reduce_contiguous(r->function, r->in, r->length) / r->divisor;
        return;
    }
    for (int64_t first = 0; first < r->columns; first += STRIP_LANES) {
        int64_t width = int_min(r->columns - first, STRIP_LANES);
        strip total = reduce_strip(r->function, r->in + first, r->length, r->step, width);
        for (int64_t j = 0; j * VEC_LANES < width; j++)
            vec_store_some(r->out + first + j * VEC_LANES, total.v[j] / r->divisor,
                           vec_lanes_for(width - j * VEC_LANES));
    }
}
