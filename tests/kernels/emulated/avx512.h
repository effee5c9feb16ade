/* AVX-512's intrinsics on a processor that has only AVX2. It comes before each kernel's source. */
#pragma once

#define VEC_IS_EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

/* Debian 12's SIMDe lacks masked loads and stores. Like the real ones, these touch only the lanes
 * in the mask. */
static __attribute__((noinline, unused)) void copy_lanes(void *to, const void *from, uint64_t mask,
                                                         size_t lane_size) {
    for (size_t at = 0; mask; mask >>= 1, at += lane_size)
        if (mask & 1) memcpy((char *)to + at, (const char *)from + at, lane_size);
}

#define MASKED_LOAD(type, lane_size, mask, from)     \
    ({                                               \
        type loaded_ = {0};                          \
        copy_lanes(&loaded_, from, mask, lane_size); \
        loaded_;                                     \
    })
#define MASKED_STORE(type, lane_size, to, mask, v) copy_lanes(to, (type[]){v}, mask, lane_size)

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#define _mm512_maskz_loadu_ps(mask, from) MASKED_LOAD(simde__m512, 4, mask, from)
#define _mm512_mask_storeu_ps(to, mask, v) MASKED_STORE(simde__m512, 4, to, mask, v)

/* Its alias for this one has the wrong parameters. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#define _mm512_movehdup_ps(v) \
    __builtin_shufflevector(v, v, 1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 11, 11, 13, 13, 15, 15)

/* It also lacks these widenings. */
#define CONVERT_LANES(from, to, lanes, v)                                        \
    ({                                                                           \
        typedef from narrow_ __attribute__((vector_size(sizeof(from) * lanes))); \
        typedef to wide_ __attribute__((vector_size(64)));                       \
        (simde__m512i) __builtin_convertvector((narrow_)(v), wide_);             \
    })
#define _mm512_cvtepu8_epi16(v) CONVERT_LANES(uint8_t, int16_t, 32, v)
#define _mm512_cvtepi8_epi32(v) CONVERT_LANES(int8_t, int32_t, 16, v)
#define _mm512_cvtepu8_epi32(v) CONVERT_LANES(uint8_t, int32_t, 16, v)
#define _mm512_cvtepi16_epi32(v) CONVERT_LANES(int16_t, int32_t, 16, v)
