/* Any processor: the compiler maps 4 lanes to SSE2, NEON or scalars. */
#pragma once

#include <math.h>

#include "base/macros.h"

#define VEC_NAME(name) name##_portable
#define VEC_TARGET "portable"

/* With no FMA each product needs a register of its own, so the tile is shorter. */
enum { VEC_LANES = 4, GEMM_ROWS = 5, GEMM_VECTORS = 2 };

typedef float vec_f32 __attribute__((vector_size(16)));
typedef int32_t vec_mask __attribute__((vector_size(16)));

ALWAYS_INLINE vec_f32 vec_splat(float x) { return (vec_f32){x, x, x, x}; }
ALWAYS_INLINE vec_f32 vec_lane_numbers(void) { return (vec_f32){0, 1, 2, 3}; }
ALWAYS_INLINE vec_f32 vec_fma(vec_f32 a, vec_f32 b, vec_f32 c) { return a * b + c; }

ALWAYS_INLINE vec_f32 vec_select(vec_mask mask, vec_f32 yes, vec_f32 no) {
    return (vec_f32)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

ALWAYS_INLINE vec_f32 vec_max(vec_f32 a, vec_f32 b) { return vec_select(a > b, a, b); }
ALWAYS_INLINE vec_f32 vec_min(vec_f32 a, vec_f32 b) { return vec_select(a < b, a, b); }

ALWAYS_INLINE vec_f32 vec_sqrt(vec_f32 x) {
    return (vec_f32){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

ALWAYS_INLINE vec_f32 vec_load_part(const float *from, int lanes) {
    return (vec_f32){from[0], lanes > 1 ? from[1] : 0, lanes > 2 ? from[2] : 0, 0};
}

ALWAYS_INLINE void vec_store_part(float *to, vec_f32 v, int lanes) {
    to[0] = v[0];
    if (lanes > 1) to[1] = v[1];
    if (lanes > 2) to[2] = v[2];
}

ALWAYS_INLINE float vec_sum(vec_f32 v) { return (v[0] + v[2]) + (v[1] + v[3]); }
