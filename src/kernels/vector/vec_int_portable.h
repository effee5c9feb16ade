/* Any processor and any number of lanes. */
#pragma once

ALWAYS_INLINE vec_i16 vec_bytes_to_shorts(int_type type, const void *from) {
    vec_i16 v = {0};
    VEC_FOR(i, VEC_SHORTS) v[i] = number_at(type, from, i);
    return v;
}

ALWAYS_INLINE vec_i32 vec_bytes_to_ints(int_type type, const void *from) {
    vec_i32 v = {0};
    VEC_FOR(i, VEC_LANES) v[i] = number_at(type, from, i);
    return v;
}

ALWAYS_INLINE vec_i16 vec_bytes_to_pairs(int_type type, const void *first, const void *second) {
    vec_i16 v = {0};
    VEC_FOR(i, VEC_SHORTS) v[i] = number_at(type, i % 2 ? second : first, i / 2);
    return v;
}

ALWAYS_INLINE vec_i32 vec_shorts_to_ints(const void *from) {
    vec_i32 v = {0};
    VEC_FOR(i, VEC_LANES) v[i] = ((const int16_t *)from)[i];
    return v;
}

ALWAYS_INLINE vec_i32 vec_bytes_to_quads(const void *const *from, int places) {
    vec_u32 quads = {0};
    VEC_FOR(t, places) quads |= (vec_u32)vec_bytes_to_ints(INT_U8, from[t]) << 8 * t;
    return (vec_i32)quads;
}

ALWAYS_INLINE vec_u32 low_halves(vec_i16 v) { return (vec_u32)((vec_i32)((vec_u32)v << 16) >> 16); }
ALWAYS_INLINE vec_u32 high_halves(vec_i16 v) { return (vec_u32)((vec_i32)v >> 16); }

ALWAYS_INLINE vec_i32 vec_dot_pairs(vec_i32 sums, vec_i16 a, vec_i16 b) {
    return (vec_i32)((vec_u32)sums + low_halves(a) * low_halves(b) +
                     high_halves(a) * high_halves(b));
}

#define VEC_QUAD_TYPE INT_I8

ALWAYS_INLINE bool vec_has_quads(void) { return true; }

ALWAYS_INLINE vec_i16 low_bytes(vec_i32 v) { return (vec_i16)((vec_u32)v << 8) >> 8; }
ALWAYS_INLINE vec_i16 high_bytes(vec_i32 v) { return (vec_i16)v >> 8; }

/* A product of two signed bytes fits 16 bits. */
ALWAYS_INLINE vec_i32 vec_dot_quads(vec_i32 sums, vec_i32 a, vec_i32 b) {
    const vec_i16 low = low_bytes(a) * low_bytes(b), high = high_bytes(a) * high_bytes(b);
    return (vec_i32)((vec_u32)sums + low_halves(low) + high_halves(low) + low_halves(high) +
                     high_halves(high));
}

ALWAYS_INLINE vec_i32 vec_mul_shift(vec_i32 a, vec_i32 b, vec_u32 nudge, int bits) {
    VEC_FOR(i, VEC_LANES)
        a[i] = (int32_t)(((int64_t)a[i] * b[i] + ((int64_t)nudge[i] << 30)) >> bits);
    return a;
}

ALWAYS_INLINE vec_i32 vec_max_ints(vec_i32 a, vec_i32 b) { return a ^ ((a ^ b) & (a < b)); }
ALWAYS_INLINE vec_i32 vec_min_ints(vec_i32 a, vec_i32 b) { return a ^ ((a ^ b) & (a > b)); }

ALWAYS_INLINE vec_u8 vec_to_bytes(const vec_i32 *four, int16_t offset, uint8_t most) {
    const vec_i32 low = (vec_i32){0} - offset;
    vec_u8 bytes = {0};
    VEC_FOR(j, 4) {
        vec_i32 v = vec_min_ints(vec_max_ints(four[j], low), low + most) - low;
        VEC_FOR(i, VEC_LANES) bytes[j * VEC_LANES + i] = (uint8_t)v[i];
    }
    return bytes;
}

ALWAYS_INLINE vec_u8 vec_look_up(const uint8_t *table, vec_u8 index) {
    VEC_FOR(i, VEC_BYTES) index[i] = table[index[i]];
    return index;
}
