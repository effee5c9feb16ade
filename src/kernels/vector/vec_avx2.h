/* AVX2 with FMA: 16 registers of 8 lanes. */
#pragma once

#include <immintrin.h>

#include "base/macros.h"

#define VEC_NAME(name) name##_avx2
#define VEC_TARGET "avx2"

/* A 6 x 2 tile of accumulators leaves two registers for weights and one for the broadcast. */
enum { VEC_LANES = 8, GEMM_ROWS = 6, GEMM_VECTORS = 2 };

typedef float vec_f32 __attribute__((vector_size(32)));

ALWAYS_INLINE vec_f32 vec_splat(float x) { return _mm256_set1_ps(x); }
ALWAYS_INLINE vec_f32 vec_lane_numbers(void) { return (vec_f32){0, 1, 2, 3, 4, 5, 6, 7}; }
ALWAYS_INLINE vec_f32 vec_fma(vec_f32 a, vec_f32 b, vec_f32 c) { return _mm256_fmadd_ps(a, b, c); }
ALWAYS_INLINE vec_f32 vec_max(vec_f32 a, vec_f32 b) { return _mm256_max_ps(a, b); }
ALWAYS_INLINE vec_f32 vec_min(vec_f32 a, vec_f32 b) { return _mm256_min_ps(a, b); }
ALWAYS_INLINE vec_f32 vec_sqrt(vec_f32 x) { return _mm256_sqrt_ps(x); }

/* Left to itself, GCC moves a tile's sums between its few registers until they spill. */
#define VEC_HAS_ACCUMULATE
ALWAYS_INLINE void vec_accumulate(vec_f32 *sum, vec_f32 a, vec_f32 b) {
    vec_f32 total = *sum;
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(total) : "x"(a), "x"(b));
    *sum = total;
}

#define vec_select(mask, yes, no) _mm256_blendv_ps(no, yes, (vec_f32)(mask))

ALWAYS_INLINE vec_f32 vec_load_part(const float *from, int lanes) {
    return _mm256_maskload_ps(from, (__m256i)(vec_lane_numbers() < (float)lanes));
}

/* In pieces, because a masked store is microcoded on AMD processors. */
ALWAYS_INLINE void vec_store_part(float *to, vec_f32 v, int lanes) {
    __m128 rest = _mm256_castps256_ps128(v);
    if (lanes & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
        to += 4;
    }
    if (lanes & 2) {
        _mm_storeu_si64(to, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (lanes & 1) _mm_store_ss(to, rest);
}

ALWAYS_INLINE float vec_sum(vec_f32 v) {
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
