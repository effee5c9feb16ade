#pragma once

#include <immintrin.h>

ALWAYS_INLINE vec_i16 vec_bytes_to_shorts(int_type type, const void *from) {
    __m256i bytes = _mm256_loadu_si256(from);
    return (vec_i16)(type == INT_I8 ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

ALWAYS_INLINE vec_i32 vec_bytes_to_ints(int_type type, const void *from) {
    __m128i bytes = _mm_loadu_si128(from);
    return (vec_i32)(type == INT_I8 ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

ALWAYS_INLINE vec_i16 vec_bytes_to_pairs(int_type type, const void *first, const void *second) {
    return vec_pair_up(vec_bytes_to_ints(type, first), vec_bytes_to_ints(type, second));
}

ALWAYS_INLINE vec_i32 vec_shorts_to_ints(const void *from) {
    return (vec_i32)_mm512_cvtepi16_epi32(_mm256_loadu_si256(from));
}

ALWAYS_INLINE vec_i32 vec_bytes_to_quads(const void *const *from, int places) {
    const __m512i spread =
        (__m512i)(__builtin_convertvector(vec_lane_numbers(), vec_i32) * 0x01010101);
    __m512i quads = _mm512_setzero_si512();
    VEC_FOR(t, places) {
        const __m512i bytes = _mm512_broadcast_i32x4(_mm_loadu_si128(from[t]));
        quads =
            t ? _mm512_mask_shuffle_epi8(quads, UINT64_C(0x1111111111111111) << t, bytes, spread)
              : _mm512_shuffle_epi8(bytes, spread);
    }
    return (vec_i32)quads;
}

ALWAYS_INLINE vec_i32 vec_dot_pairs(vec_i32 sums, vec_i16 a, vec_i16 b) {
    return (vec_i32)_mm512_add_epi32((__m512i)sums, _mm512_madd_epi16((__m512i)a, (__m512i)b));
}

#define VEC_QUAD_TYPE INT_U8

/* VNNI, in assembly so that the compiler need not be free to use it elsewhere. */
#ifndef VEC_IS_EMULATED
ALWAYS_INLINE bool vec_has_quads(void) { return __builtin_cpu_supports("avx512vnni"); }

ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#else
ALWAYS_INLINE bool vec_has_quads(void) { return true; }

ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b) {
    return (vec_i32)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}
#endif

ALWAYS_INLINE __m512i odd_lanes(__m512i v) { return (__m512i)_mm512_movehdup_ps((__m512)v); }

ALWAYS_INLINE vec_i32 vec_mul_shift(vec_i32 a, vec_i32 b, vec_u32 nudge, int bits) {
    const __m512i unit = _mm512_set1_epi32(1 << 30);
    __m512i even = _mm512_add_epi64(_mm512_mul_epi32((__m512i)a, (__m512i)b),
                                    _mm512_mul_epu32((__m512i)nudge, unit));
    __m512i odd = _mm512_add_epi64(_mm512_mul_epi32(odd_lanes((__m512i)a), odd_lanes((__m512i)b)),
                                   _mm512_mul_epu32(odd_lanes((__m512i)nudge), unit));
    if (bits == 31) even = _mm512_add_epi64(even, even), odd = _mm512_add_epi64(odd, odd);
    const vec_i32 high_halves = {1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31};
    return (vec_i32)_mm512_permutex2var_epi32(even, (__m512i)high_halves, odd);
}

ALWAYS_INLINE vec_u8 vec_to_bytes(const vec_i32 *four, int16_t offset, uint8_t most) {
    const vec_i32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    __m512i shorts[2];
    VEC_FOR(i, 2)
        shorts[i] =
            _mm512_adds_epi16(_mm512_packs_epi32((__m512i)four[2 * i], (__m512i)four[2 * i + 1]),
                              _mm512_set1_epi16(offset));
    __m512i bytes =
        _mm512_permutexvar_epi32((__m512i)order, _mm512_packus_epi16(shorts[0], shorts[1]));
    return (vec_u8)_mm512_min_epu8(bytes, _mm512_set1_epi8((char)most));
}

ALWAYS_INLINE vec_i32 vec_max_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vec_i32 vec_min_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

/* A shuffle looks in 16 bytes, so each row of the table serves the lanes whose index is in it. */
ALWAYS_INLINE vec_u8 vec_look_up(const uint8_t *table, vec_u8 index) {
    __m512i found = _mm512_setzero_si512();
    VEC_FOR(i, 16)
        found = _mm512_mask_shuffle_epi8(
            found,
            _mm512_cmpeq_epi8_mask((__m512i)(index & 0xF0), _mm512_set1_epi8((char)(16 * i))),
            _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table + i)),
            (__m512i)(index & 15));
    return (vec_u8)found;
}
