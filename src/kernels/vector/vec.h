/* The vector type that kernels are written over. Arithmetic and comparisons are the compiler's
 * operators; a target's header adds what they cannot say. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

#if defined(VEC_TARGET_AVX512)
#include "kernels/vector/vec_avx512.h"
#elif defined(VEC_TARGET_AVX2)
#include "kernels/vector/vec_avx2.h"
#elif defined(VEC_TARGET_NEON)
#include "kernels/vector/vec_neon.h"
#else
#include "kernels/vector/vec_portable.h"
#endif

/* A fully unrolled loop, so that an array indexed by it lives in registers. */
#define VEC_FOR(i, count) _Pragma("GCC unroll 32") for (int i = 0; i < (count); i++)

/* What a comparison gives: all ones or all zeros in each lane. */
typedef int32_t vec_i32 __attribute__((vector_size(sizeof(vec_f32))));
typedef uint32_t vec_u32 __attribute__((vector_size(sizeof(vec_f32))));

/* Not by memcpy, which GCC sees as a move of integers and may send through the stack. */
typedef float vec_unaligned __attribute__((vector_size(sizeof(vec_f32)), aligned(1), may_alias));

ALWAYS_INLINE vec_f32 vec_load(const float *from) { return *(const vec_unaligned *)from; }

ALWAYS_INLINE void vec_store(float *to, vec_f32 v) { *(vec_unaligned *)to = v; }

/* The first `lanes`, from 1 to VEC_LANES. The others load as zero. */
ALWAYS_INLINE vec_f32 vec_load_some(const float *from, int lanes) {
    return lanes == VEC_LANES ? vec_load(from) : vec_load_part(from, lanes);
}

ALWAYS_INLINE void vec_store_some(float *to, vec_f32 v, int lanes) {
    if (lanes == VEC_LANES) vec_store(to, v);
    else vec_store_part(to, v, lanes);
}

/* How many of `left` elements one vector takes. */
ALWAYS_INLINE int vec_lanes_for(int64_t left) { return (int)int_min(left, VEC_LANES); }

/* Loads like vec_load_some, with `fill` in the other lanes. */
ALWAYS_INLINE vec_f32 vec_load_filled(const float *from, int lanes, float fill) {
    return vec_select(vec_lane_numbers() < (float)lanes, vec_load_some(from, lanes),
                      vec_splat(fill));
}

#ifndef VEC_HAS_ACCUMULATE
ALWAYS_INLINE void vec_accumulate(vec_f32 *sum, vec_f32 a, vec_f32 b) {
    *sum = vec_fma(a, b, *sum);
}
#endif

/* For a function that needs nearly every register. GCC otherwise allocates them afresh for each
 * loop of a nest, and spills sums to get from one choice to the next. */
#ifdef __clang__
#define VEC_CROWDED
#else
#define VEC_CROWDED __attribute__((optimize("ira-region=one")))
#endif

/* Hides how a counter or address was made. The compiler then steps it as written, and does not keep
 * a table of its multiples or work out its last value, either of which costs more than a short
 * loop. */
#define VEC_OPAQUE(variable) __asm__("" : "+r"(variable))

ALWAYS_INLINE vec_f32 vec_abs(vec_f32 x) { return (vec_f32)((vec_i32)x & INT32_MAX); }

/* `size` must not be negative. */
ALWAYS_INLINE vec_f32 vec_with_sign_of(vec_f32 size, vec_f32 x) {
    return (vec_f32)((vec_i32)size | ((vec_i32)x & INT32_MIN));
}

// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
ALWAYS_INLINE vec_i32 vec_is_nan(vec_f32 x) { return x != x; }

/* vec_max and vec_min give their second operand if either is NaN. These give NaN. */
ALWAYS_INLINE vec_f32 vec_max_or_nan(vec_f32 a, vec_f32 b) {
    return vec_select(vec_is_nan(a), a, vec_max(a, b));
}
ALWAYS_INLINE vec_f32 vec_min_or_nan(vec_f32 a, vec_f32 b) {
    return vec_select(vec_is_nan(a), a, vec_min(a, b));
}
ALWAYS_INLINE vec_f32 vec_clamp(vec_f32 x, float low, float high) {
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}
