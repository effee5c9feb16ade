#pragma once

#include "kernels/vector/vec.h"

/* Lane i is lane from[i] of the two vectors laid end to end. `from` must be a constant. */
ALWAYS_INLINE vec_f32 vec_shuffle(vec_f32 a, vec_f32 b, vec_i32 from) {
#ifdef __clang__
    vec_f32 v = a;
    VEC_FOR(i, VEC_LANES) v[i] = from[i] < VEC_LANES ? a[from[i]] : b[from[i] - VEC_LANES];
    return v;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Transposes a square of VEC_LANES vectors, by swapping the corners of ever larger squares. */
ALWAYS_INLINE void vec_transpose(vec_f32 *v) {
    const vec_i32 lane = __builtin_convertvector(vec_lane_numbers(), vec_i32);
    VEC_FOR(round, __builtin_ctz(VEC_LANES)) {
        const int half = 1 << round;
        const vec_i32 from = lane + (lane >> round & 1) * (VEC_LANES - half);
        VEC_FOR(i, VEC_LANES) {
            if (i & half) continue;
            const vec_f32 upper = v[i], lower = v[i + half];
            v[i] = vec_shuffle(upper, lower, from);
            v[i + half] = vec_shuffle(upper, lower, from + half);
        }
    }
}
