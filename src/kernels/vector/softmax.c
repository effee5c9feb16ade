/* Softmax and its logarithm. A NaN need not reach the maximum, since it will reach the sum. */
#include "kernels/vector/entries.h"
#include "kernels/vector/rows.h"
#include "kernels/vector/vec_math.h"

enum { LONGEST_ACROSS = 6 }; /* rows this short take a lane each */

ALWAYS_INLINE vec_f32 largest_lane(vec_f32 x) {
    float lanes[VEC_LANES];
    vec_store(lanes, x);
    vec_f32 even = vec_splat(lanes[0]), odd = vec_splat(lanes[1]);
    VEC_FOR(i, VEC_LANES / 2 - 1) {
        even = vec_max(even, vec_splat(lanes[2 * i + 2]));
        odd = vec_max(odd, vec_splat(lanes[2 * i + 3]));
    }
    return vec_max(even, odd);
}

ALWAYS_INLINE vec_f32 store_exp(float *to, vec_f32 x, int lanes, bool logarithm) {
    vec_f32 e = vec_exp2(vec_max(vec_splat(-88), x), LOG2_E);
    vec_store_some(to, logarithm ? x : e, lanes);
    return rows_filled(e, lanes, 0);
}

ALWAYS_INLINE void along(const float *in, float *out, int rows, int64_t length, bool logarithm) {
    vec_f32 top[ROWS_AT_ONCE], total[ROWS_AT_ONCE];
#define AT(data) vec_load_some((data) + i * length + j, lanes)
    VEC_FOR(i, rows) top[i] = vec_splat(-INFINITY);
    EACH_VECTOR(0, length,
                VEC_FOR(i, rows) top[i] = vec_max(rows_filled(AT(in), lanes, -INFINITY), top[i]));
    VEC_FOR(i, rows) top[i] = largest_lane(top[i]);
    SUM_EACH_ROW(total, rows, length,
                 store_exp(out + i * length + j, AT(in) - top[i], lanes, logarithm));
    VEC_FOR(i, rows) total[i] = logarithm ? vec_log(total[i]) : 1 / total[i];
    EACH_VECTOR(0, length,
                VEC_FOR(i, rows)
                    vec_store_some(out + i * length + j,
                                   logarithm ? AT(out) - total[i] : AT(out) * total[i], lanes));
#undef AT
}

/* Up to VEC_LANES rows, turned so that a vector holds one column of them. */
static void across(const float *in, float *out, int rows, int64_t length, bool logarithm) {
    vec_f32 x[LONGEST_ACROSS], top = vec_splat(-INFINITY), total = vec_splat(0);
    for (int64_t j = 0; j < length; j++) {
        vec_f32 column = vec_splat(0);
        VEC_FOR(i, VEC_LANES) column[i] = in[(i < rows ? i : 0) * length + j];
        top = vec_max(x[j] = column, top);
    }
    for (int64_t j = 0; j < length; j++)
        total += store_exp((float *)&x[j], x[j] - top, VEC_LANES, logarithm);
    total = logarithm ? vec_log(total) : 1 / total;
    for (int64_t j = 0; j < length; j++) {
        vec_f32 column = logarithm ? x[j] - total : x[j] * total;
        for (int i = 0; i < rows; i++) out[i * length + j] = column[i];
    }
}

void VEC_NAME(kernel_softmax)(const float *in, float *out, int64_t rows, int64_t length,
                              bool logarithm) {
    for (int64_t row = 0, taken; row < rows; row += taken) {
        const int64_t at = row * length;
        taken = length <= LONGEST_ACROSS                   ? vec_lanes_for(rows - row)
                : rows - row >= ROWS_AT_ONCE && !logarithm ? ROWS_AT_ONCE
                                                           : 1;
        if (length <= LONGEST_ACROSS) across(in + at, out + at, (int)taken, length, logarithm);
        else if (taken > 1) along(in + at, out + at, ROWS_AT_ONCE, length, false);
        else along(in + at, out + at, 1, length, logarithm);
    }
}
