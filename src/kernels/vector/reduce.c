/* Sums, maxima and minima. Long runs are halved again and again, so a sum's rounding error grows
 * with the logarithm of its length. */
#include "kernels/vector/entries.h"
#include "kernels/vector/rows.h"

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

ALWAYS_INLINE float combine_lanes(reduce_function function, vec_f32 lanes) {
    if (function == REDUCE_SUM) return vec_sum(lanes);
    vec_f32 total = lanes;
    VEC_FOR(i, VEC_LANES) {
        vec_f32 lane = vec_splat(lanes[i]);
        total = function == REDUCE_MAX ? vec_max(lane, total) : vec_min(lane, total);
    }
    /* Unless a lane is NaN, this is zero. */
    float spoiled = vec_sum(vec_select(vec_is_nan(lanes), lanes, vec_splat(0)));
    return isnan(spoiled) ? spoiled : total[0];
}

/* A long run is read as rows of one strip. */
static float reduce_long_run(reduce_function function, const float *in, int64_t length) {
    int64_t rows = length / STRIP_LANES;
    strip body = reduce_strip(function, in, rows, STRIP_LANES, STRIP_LANES);
    strip tail = reduce_run(function, in + rows * STRIP_LANES, 1, 0, length % STRIP_LANES);
    vec_f32 lanes = vec_splat(identity_of(function));
    VEC_FOR(j, VECTORS) lanes = combine(function, lanes, combine(function, body.v[j], tail.v[j]));
    return combine_lanes(function, lanes);
}

/* Runs are independent, so the processor overlaps one with the next. */
ALWAYS_INLINE void reduce_short_runs(reduce_function function, const reduce_block *r) {
    const float identity = identity_of(function), *in = r->in;
    for (int64_t i = 0; i < r->columns; i++, in += r->length) {
        vec_f32 total = vec_splat(identity);
        EACH_VECTOR(0, r->length,
                    total = combine(function, total,
                                    rows_filled(vec_load_some(in + j, lanes), lanes, identity)));
        r->out[i] = combine_lanes(function, total) / r->divisor;
    }
}

static void reduce_runs(const reduce_block *r) {
    if (r->length > 8 * STRIP_LANES)
        for (int64_t i = 0; i < r->columns; i++)
            r->out[i] = reduce_long_run(r->function, r->in + i * r->length, r->length) / r->divisor;
    else if (r->function == REDUCE_SUM) reduce_short_runs(REDUCE_SUM, r);
    else if (r->function == REDUCE_MAX) reduce_short_runs(REDUCE_MAX, r);
    else reduce_short_runs(REDUCE_MIN, r);
}

void VEC_NAME(kernel_reduce)(const reduce_block *r) {
    if (r->step == 1) {
        reduce_runs(r);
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
