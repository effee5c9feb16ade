/* AVX-512 as on every server since Skylake (F, VL, BW and DQ): 32 registers of 16 lanes. */
#pragma once

#include <immintrin.h>

#include "base/macros.h"

#define VEC_NAME(name) name##_avx512
#define VEC_TARGET "avx512"
#define VEC_NARROWER kernels_avx2

/* Each row of a tile needs a general register for its address, and those run out first. */
enum { VEC_LANES = 16, GEMM_ROWS = 8, GEMM_VECTORS = 2 };

typedef float vec_f32 __attribute__((vector_size(64)));
typedef int32_t vec_mask __attribute__((vector_size(64)));

ALWAYS_INLINE vec_f32 vec_splat(float x) { return _mm512_set1_ps(x); }
ALWAYS_INLINE vec_f32 vec_lane_numbers(void) {
    return (vec_f32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}
ALWAYS_INLINE vec_f32 vec_fma(vec_f32 a, vec_f32 b, vec_f32 c) { return _mm512_fmadd_ps(a, b, c); }
ALWAYS_INLINE vec_f32 vec_max(vec_f32 a, vec_f32 b) { return _mm512_max_ps(a, b); }
ALWAYS_INLINE vec_f32 vec_min(vec_f32 a, vec_f32 b) { return _mm512_min_ps(a, b); }
ALWAYS_INLINE vec_f32 vec_sqrt(vec_f32 x) { return _mm512_sqrt_ps(x); }

/* In this form the compiler keeps a comparison's result in a mask register. */
ALWAYS_INLINE vec_f32 vec_select(vec_mask mask, vec_f32 yes, vec_f32 no) {
    return (vec_f32)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

/* A lane that is masked off is not touched, and cannot fault. */
ALWAYS_INLINE __mmask16 vec_first_lanes(int lanes) { return (__mmask16)((1U << lanes) - 1); }

ALWAYS_INLINE vec_f32 vec_load_part(const float *from, int lanes) {
    return _mm512_maskz_loadu_ps(vec_first_lanes(lanes), from);
}

ALWAYS_INLINE void vec_store_part(float *to, vec_f32 v, int lanes) {
    _mm512_mask_storeu_ps(to, vec_first_lanes(lanes), v);
}

ALWAYS_INLINE float vec_sum(vec_f32 v) {
    __m256 eight = __builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                   __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15);
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
