#pragma once

#include <immintrin.h>

#define VEC_IN_REGISTER(v) __asm__("" : "+x"(v))

ALWAYS_INLINE vec_i16 widen_bytes(int_type type, __m128i bytes) {
    return (vec_i16)(type == INT_I8 ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

ALWAYS_INLINE vec_i16 vec_bytes_to_shorts(int_type type, const void *from) {
    return widen_bytes(type, _mm_loadu_si128(from));
}

ALWAYS_INLINE vec_i32 vec_bytes_to_ints(int_type type, const void *from) {
    __m128i bytes = _mm_loadu_si64(from);
    return (vec_i32)(type == INT_I8 ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

ALWAYS_INLINE vec_i16 vec_bytes_to_pairs(int_type type, const void *first, const void *second) {
    return widen_bytes(type, _mm_unpacklo_epi8(_mm_loadu_si64(first), _mm_loadu_si64(second)));
}

ALWAYS_INLINE vec_i32 vec_shorts_to_ints(const void *from) {
    return (vec_i32)_mm256_cvtepi16_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vec_i32 vec_bytes_to_quads(const void *const *from, int places) {
    __m256i bytes[4];
    VEC_FOR(t, 4) bytes[t] = _mm256_broadcastq_epi64(_mm_loadu_si64(from[t < places ? t : 0]));
    const __m256i low = _mm256_unpacklo_epi8(bytes[0], bytes[1]),
                  high = _mm256_unpacklo_epi8(bytes[2], bytes[3]);
    return (vec_i32)_mm256_blend_epi32(_mm256_unpacklo_epi16(low, high),
                                       _mm256_unpackhi_epi16(low, high), 0xF0);
}

/* With an intrinsic for the sum, GCC moves a tile's sums between registers. */
ALWAYS_INLINE vec_i32 vec_dot_pairs(vec_i32 sums, vec_i16 a, vec_i16 b) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
    return sums;
}

#define VEC_QUAD_TYPE INT_U8

/* AVX-VNNI, in assembly so that the compiler need not be free to use it elsewhere. */
ALWAYS_INLINE bool vec_has_quads(void) {
#if __GNUC__ >= 11 || __clang_major__ >= 19
    return __builtin_cpu_supports("avxvnni");
#else
    return false;
#endif
}

ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
}

ALWAYS_INLINE __m256i odd_lanes(__m256i v) { return _mm256_shuffle_epi32(v, 0xF5); }

ALWAYS_INLINE vec_i32 vec_mul_shift(vec_i32 a, vec_i32 b, vec_u32 nudge, int bits) {
    const __m256i unit = _mm256_set1_epi32(1 << 30);
    __m256i even = _mm256_add_epi64(_mm256_mul_epi32((__m256i)a, (__m256i)b),
                                    _mm256_mul_epu32((__m256i)nudge, unit));
    __m256i odd = _mm256_add_epi64(_mm256_mul_epi32(odd_lanes((__m256i)a), odd_lanes((__m256i)b)),
                                   _mm256_mul_epu32(odd_lanes((__m256i)nudge), unit));
    if (bits == 31) odd = _mm256_add_epi64(odd, odd);
    return (vec_i32)_mm256_blend_epi32(_mm256_srli_epi64(even, bits), odd, 0xAA);
}

ALWAYS_INLINE vec_u8 vec_to_bytes(const vec_i32 *four, int16_t offset, uint8_t most) {
    const __m256i *v = (const __m256i *)four, offsets = _mm256_set1_epi16(offset);
    __m256i bytes = _mm256_packus_epi16(_mm256_adds_epi16(_mm256_packs_epi32(v[0], v[1]), offsets),
                                        _mm256_adds_epi16(_mm256_packs_epi32(v[2], v[3]), offsets));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return (vec_u8)_mm256_min_epu8(bytes, _mm256_set1_epi8((char)most));
}

ALWAYS_INLINE vec_i32 vec_max_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vec_i32 vec_min_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

/* A shuffle looks in 16 bytes, and gives zero where the index's top bit is set. That chooses
 * between the table's halves, and three rounds of blends on the next bits choose within them. */
ALWAYS_INLINE vec_u8 vec_look_up(const uint8_t *table, vec_u8 index) {
    const __m128i *rows = (const __m128i *)table;
    __m256i found[8];
    VEC_FOR(i, 8)
        found[i] = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows + i)),
                                       (__m256i)index) |
                   _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows + 8 + i)),
                                       (__m256i)(index ^ 0x80));
    VEC_FOR(round, 3) {
        const int half = 4 >> round;
        index += index;
        VEC_FOR(i, half) found[i] = _mm256_blendv_epi8(found[i], found[i + half], (__m256i)index);
    }
    return (vec_u8)found[0];
}
