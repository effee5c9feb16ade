/* Integer vectors, as wide as vec_f32. A target defines the functions declared here. */
#pragma once

#include "kernels/integer.h"
#include "kernels/vector/vec.h"

typedef uint8_t vec_u8 __attribute__((vector_size(sizeof(vec_f32))));
typedef int16_t vec_i16 __attribute__((vector_size(sizeof(vec_f32))));

enum { VEC_SHORTS = 2 * VEC_LANES, VEC_BYTES = 4 * VEC_LANES };

ALWAYS_INLINE int16_t number_at(int_type type, const void *from, int64_t i) {
    if (type == INT_I16) return ((const int16_t *)from)[i];
    return (int16_t)(type == INT_I8 ? ((const int8_t *)from)[i] : ((const uint8_t *)from)[i]);
}

/* The low halves of two vectors' lanes, in turn. */
ALWAYS_INLINE vec_i16 vec_pair_up(vec_i32 first, vec_i32 second) {
    return (vec_i16)((vec_u32)(first & 0xFFFF) | (vec_u32)second << 16);
}

/* Each widens bytes of this type: VEC_SHORTS of them; VEC_LANES; and VEC_LANES from each of two
 * places, in turn. */
ALWAYS_INLINE vec_i16 vec_bytes_to_shorts(int_type type, const void *from);
ALWAYS_INLINE vec_i32 vec_bytes_to_ints(int_type type, const void *from);
ALWAYS_INLINE vec_i16 vec_bytes_to_pairs(int_type type, const void *first, const void *second);
ALWAYS_INLINE vec_i32 vec_shorts_to_ints(const void *from);

/* VEC_LANES bytes from each of three or four places, in turn. With three, the fourth is any. */
ALWAYS_INLINE vec_i32 vec_bytes_to_quads(const void *const *from, int places);

/* sums[i] + a[2i] * b[2i] + a[2i + 1] * b[2i + 1], which wraps. */
ALWAYS_INLINE vec_i32 vec_dot_pairs(vec_i32 sums, vec_i16 a, vec_i16 b);

/* The same over four bytes to a lane, where vec_has_quads allows. Those of `a` have the type
 * VEC_QUAD_TYPE, and those of `b` are signed. */
ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b);
ALWAYS_INLINE bool vec_has_quads(void);

/* The low half of (a * b + nudge * 2^30) >> bits, for 31 or 32 bits. */
ALWAYS_INLINE vec_i32 vec_mul_shift(vec_i32 a, vec_i32 b, vec_u32 nudge, int bits);

/* Each lane of four vectors, plus an offset of at most 255 either way, clamped to [0, most]. */
ALWAYS_INLINE vec_u8 vec_to_bytes(const vec_i32 *four, int16_t offset, uint8_t most);

ALWAYS_INLINE vec_i32 vec_max_ints(vec_i32 a, vec_i32 b);
ALWAYS_INLINE vec_i32 vec_min_ints(vec_i32 a, vec_i32 b);

/* table[index], for 256 bytes. */
ALWAYS_INLINE vec_u8 vec_look_up(const uint8_t *table, vec_u8 index);

#if defined(VEC_TARGET_AVX512)
#include "kernels/vector/vec_int_avx512.h"
#elif defined(VEC_TARGET_NEON)
#include "kernels/vector/vec_int_neon.h"
#elif defined(VEC_TARGET_AVX2)
#include "kernels/vector/vec_int_avx2.h"
#else
#include "kernels/vector/vec_int_portable.h"
#endif

/* Stops a compiler that is short of registers from loading a vector again for each use. */
#ifndef VEC_IN_REGISTER
#define VEC_IN_REGISTER(v) (void)0
#endif

ALWAYS_INLINE vec_i32 vec_splat_int(int32_t x) { return (vec_i32){0} + x; }
ALWAYS_INLINE vec_i32 vec_load_ints(const void *from) { return (vec_i32)vec_load(from); }
ALWAYS_INLINE vec_i32 vec_load_some_ints(const int32_t *from, int64_t left) {
    return (vec_i32)vec_load_some((const float *)from, vec_lanes_for(left));
}
ALWAYS_INLINE void vec_store_ints(void *to, vec_i32 v) { memcpy(to, &v, sizeof v); }
ALWAYS_INLINE void vec_store_shorts(void *to, vec_i16 v) { memcpy(to, &v, sizeof v); }

ALWAYS_INLINE vec_i16 vec_load_shorts(int_type type, const void *from) {
    return type == INT_I16 ? (vec_i16)vec_load_ints(from) : vec_bytes_to_shorts(type, from);
}

ALWAYS_INLINE vec_i32 vec_widen(int_type type, const void *from) {
    return type == INT_I16 ? vec_shorts_to_ints(from) : vec_bytes_to_ints(type, from);
}

/* These wrap, as they must for the lanes past an operand's end, which may hold anything. */
ALWAYS_INLINE vec_i32 vec_add_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)((vec_u32)a + (vec_u32)b);
}
ALWAYS_INLINE vec_i32 vec_sub_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)((vec_u32)a - (vec_u32)b);
}
ALWAYS_INLINE vec_i32 vec_mul_ints(vec_i32 a, vec_i32 b) {
    return (vec_i32)((vec_u32)a * (vec_u32)b);
}
ALWAYS_INLINE uint32_t vec_sum_ints(vec_i32 v) {
    uint32_t sum = 0;
    VEC_FOR(i, VEC_LANES) sum += (uint32_t)v[i];
    return sum;
}

ALWAYS_INLINE vec_i32 vec_select_ints(vec_i32 mask, vec_i32 yes, vec_i32 no) {
    return (mask & yes) | (~mask & no);
}

/* Runs `call`, in which `type` is a constant, so that its loops test no type. */
#define VEC_FOR_BYTE_TYPE(actual, call)   \
    do {                                  \
        if ((actual) == INT_I8) {         \
            const int_type type = INT_I8; \
            call;                         \
        } else {                          \
            const int_type type = INT_U8; \
            call;                         \
        }                                 \
    } while (0)
#define VEC_FOR_TYPE(actual, call)           \
    do {                                     \
        if ((actual) == INT_I16) {           \
            const int_type type = INT_I16;   \
            call;                            \
        } else {                             \
            VEC_FOR_BYTE_TYPE(actual, call); \
        }                                    \
    } while (0)

/* Where a vector can be loaded that starts at an element: there, or near the array's end a copy. */
ALWAYS_INLINE const void *vec_readable(int_type type, const int_array *a, int64_t at,
                                       vec_u8 *copy) {
    const int64_t size = int_type_size(type), left = (a->count - at) * size;
    const char *from = (const char *)a->data + at * size;
    if (__builtin_expect(left >= VEC_BYTES, 1)) return from;
    *copy = (vec_u8){0};
    return memcpy(copy, from, (size_t)left);
}

/* An int_multiplier in each lane. Both of its roundings are one addition to the 64-bit product, but
 * for the second's ties, which go away from zero. */
typedef struct {
    vec_i32 mantissa, left, right;
    vec_u32 nudge;
    vec_i32 negative; /* what a number is below if its ties round down */
} vec_multiplier;

ALWAYS_INLINE vec_multiplier vec_multiplier_of(vec_i32 mantissa, vec_i32 shift) {
    vec_i32 right = vec_max_ints(-shift, vec_splat_int(0));
    return (vec_multiplier){mantissa, shift + right, right,
                            (vec_u32)vec_splat_int(1) << (vec_u32)right | 1,
                            (shift >= 0) & INT32_MIN};
}

ALWAYS_INLINE vec_multiplier vec_splat_multiplier(int_multiplier m) {
    return vec_multiplier_of(vec_splat_int(m.mantissa), vec_splat_int(m.shift));
}

ALWAYS_INLINE vec_i32 vec_scale(vec_i32 x, const vec_multiplier *m) {
    x = (vec_i32)((vec_u32)x << (vec_u32)m->left);
    return vec_add_ints(vec_mul_shift(x, m->mantissa, m->nudge, 31), x < m->negative) >> m->right;
}

/* The same where the shift is negative, but that a negative result may be too high by one. */
ALWAYS_INLINE vec_i32 vec_scale_rectified(vec_i32 x, const vec_multiplier *m) {
    return vec_mul_shift(x, m->mantissa, m->nudge, 32) >> (m->right - 1);
}

/* Encodes four vectors as bytes of either type. */
ALWAYS_INLINE vec_u8 vec_encode_bytes(const vec_i32 *four, int_encoding e) {
    return vec_to_bytes(four, (int16_t)(e.zero_point - e.low), (uint8_t)(e.high - e.low)) +
           (uint8_t)e.low;
}

/* Encodes `count` numbers, from `out[at]` on. It reads `values` in whole groups of VEC_BYTES. */
void VEC_NAME(int_encode)(const int32_t *values, int64_t count, const int_encoding *encoding,
                          void *out, int64_t at);
