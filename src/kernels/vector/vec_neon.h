/* NEON, which every 64-bit Arm processor has: 32 registers of 4 lanes. */
#pragma once

#include <arm_neon.h>

#include "base/macros.h"

#define VEC_NAME(name) name##_neon
#define VEC_TARGET "neon"

/* Four FMA pipes with a latency of four need 16 sums, and 24 leave room for the operands. */
enum { VEC_LANES = 4, GEMM_ROWS = 12, GEMM_VECTORS = 2 };

typedef float vec_f32 __attribute__((vector_size(16)));

ALWAYS_INLINE vec_f32 vec_splat(float x) { return vdupq_n_f32(x); }
ALWAYS_INLINE vec_f32 vec_lane_numbers(void) { return (vec_f32){0, 1, 2, 3}; }
ALWAYS_INLINE vec_f32 vec_fma(vec_f32 a, vec_f32 b, vec_f32 c) { return vfmaq_f32(c, a, b); }
ALWAYS_INLINE vec_f32 vec_sqrt(vec_f32 x) { return vsqrtq_f32(x); }

#define vec_select(mask, yes, no) ((vec_f32)vbslq_f32((uint32x4_t)(mask), yes, no))

/* Arm's own maximum gives NaN if either operand is, and its other one if both are. */
ALWAYS_INLINE vec_f32 vec_max(vec_f32 a, vec_f32 b) { return vec_select(a > b, a, b); }
ALWAYS_INLINE vec_f32 vec_min(vec_f32 a, vec_f32 b) { return vec_select(a < b, a, b); }

ALWAYS_INLINE vec_f32 vec_load_part(const float *from, int lanes) {
    return (vec_f32){from[0], lanes > 1 ? from[1] : 0, lanes > 2 ? from[2] : 0, 0};
}

ALWAYS_INLINE void vec_store_part(float *to, vec_f32 v, int lanes) {
    if (lanes & 2) vst1_f32(to, vget_low_f32(v));
    if (lanes & 1) to[lanes - 1] = lanes & 2 ? v[2] : v[0];
}

ALWAYS_INLINE float vec_sum(vec_f32 v) { return vaddvq_f32(v); }
