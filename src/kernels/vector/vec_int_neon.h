#pragma once

#include <arm_neon.h>
#include <sys/auxv.h>

ALWAYS_INLINE vec_i16 widen_bytes(int_type type, uint8x8_t bytes) {
    return type == INT_I8 ? (vec_i16)vmovl_s8((int8x8_t)bytes) : (vec_i16)vmovl_u8(bytes);
}

ALWAYS_INLINE uint8x8_t four_bytes(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (uint8x8_t)vdup_n_u32(bytes);
}

ALWAYS_INLINE vec_i16 vec_bytes_to_shorts(int_type type, const void *from) {
    return widen_bytes(type, vld1_u8(from));
}

ALWAYS_INLINE vec_i32 vec_bytes_to_ints(int_type type, const void *from) {
    return vmovl_s16(vget_low_s16(widen_bytes(type, four_bytes(from))));
}

ALWAYS_INLINE vec_i16 vec_bytes_to_pairs(int_type type, const void *first, const void *second) {
    return widen_bytes(type, vzip1_u8(four_bytes(first), four_bytes(second)));
}

ALWAYS_INLINE vec_i32 vec_shorts_to_ints(const void *from) { return vmovl_s16(vld1_s16(from)); }

ALWAYS_INLINE vec_i32 vec_bytes_to_quads(const void *const *from, int places) {
    vec_u32 rows = {0};
    VEC_FOR(t, places) rows[t] = ((uint32x2_t)four_bytes(from[t]))[0];
    return (vec_i32)vqtbl1q_u8((vec_u8)rows,
                               (vec_u8){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

/* In a tile, each operand is split once for all its products. */
ALWAYS_INLINE vec_i32 vec_dot_pairs(vec_i32 sums, vec_i16 a, vec_i16 b) {
    sums = vmlal_s16(sums, vmovn_s32((vec_i32)a), vmovn_s32((vec_i32)b));
    return vmlal_s16(sums, vshrn_n_s32((vec_i32)a, 16), vshrn_n_s32((vec_i32)b, 16));
}

#define VEC_QUAD_TYPE INT_I8

ALWAYS_INLINE bool vec_has_quads(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }

/* SDOT, encoded from the numbers of its registers. Assemblers take its name only when told of
 * Armv8.2, which would free the compiler to use that version's instructions anywhere. */
ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b) {
    __asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
            "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
            ".set .Lnumber_v\\n, \\n\n"
            ".endr\n"
            ".inst 0x4E809400 | .Lnumber_%0 | (.Lnumber_%1 << 5) | (.Lnumber_%2 << 16)"
            : "+w"(sums)
            : "w"(a), "w"(b));
    return sums;
}

ALWAYS_INLINE vec_i32 vec_mul_shift(vec_i32 a, vec_i32 b, vec_u32 nudge, int bits) {
    int64x2_t low = vmlal_s32((int64x2_t)vshll_n_u32(vget_low_u32(nudge), 30), vget_low_s32(a),
                              vget_low_s32(b));
    int64x2_t high = vmlal_high_s32((int64x2_t)vshll_high_n_u32(nudge, 30), a, b);
    return bits == 32 ? vuzp2q_s32((int32x4_t)low, (int32x4_t)high)
                      : vshrn_high_n_s64(vshrn_n_s64(low, 31), high, 31);
}

ALWAYS_INLINE vec_u8 vec_to_bytes(const vec_i32 *four, int16_t offset, uint8_t most) {
    int16x8_t shorts[2];
    VEC_FOR(i, 2)
        shorts[i] = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(four[2 * i]), four[2 * i + 1]),
                               vdupq_n_s16(offset));
    return vminq_u8(vqmovun_high_s16(vqmovun_s16(shorts[0]), shorts[1]), vdupq_n_u8(most));
}

ALWAYS_INLINE vec_i32 vec_max_ints(vec_i32 a, vec_i32 b) { return vmaxq_s32(a, b); }
ALWAYS_INLINE vec_i32 vec_min_ints(vec_i32 a, vec_i32 b) { return vminq_s32(a, b); }

/* A lookup takes 64 bytes, and leaves alone the lanes whose index is past them. */
ALWAYS_INLINE vec_u8 vec_look_up(const uint8_t *table, vec_u8 index) {
    vec_u8 found = {0};
    VEC_FOR(i, 4) found = vqtbx4q_u8(found, vld1q_u8_x4(table + 64 * i), index - (uint8_t)(64 * i));
    return found;
}
