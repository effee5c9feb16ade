/* LiteRT's fixed-point arithmetic, bit for bit. Qn names a number with n integer bits, and the
 * rest of its 16 or 32 bits, less the sign, as fraction. Overflow wraps or saturates. */
#pragma once

#include "base/macros.h"

/* mantissa / 2^31 * 2^shift, with `shift` from -31 to 31. */
typedef struct {
    int32_t mantissa;
    int shift;
} fixed_multiplier;

fixed_multiplier fixed_multiplier_of(double real);

static inline int32_t fixed_saturate(int64_t x, int bits) {
    int64_t limit = INT64_C(1) << (bits - 1);
    return (int32_t)int_clamp(x, -limit, limit - 1);
}

/* The product of two Q0 numbers; ties round up. Integer bits of other formats add up. */
static inline int32_t fixed_mul(int32_t a, int32_t b, int bits) {
    return fixed_saturate(((int64_t)a * b + (INT64_C(1) << (bits - 2))) >> (bits - 1), bits);
}

/* x / 2^shift; ties round away from zero. */
static inline int32_t fixed_shift_right(int64_t x, int shift) {
    if (shift <= 0) return (int32_t)x;
    shift = (int)int_min(shift, 62);
    return (int32_t)((x + (INT64_C(1) << (shift - 1)) - (x < 0)) >> shift);
}

static inline int32_t fixed_shift_left(int32_t x, int shift, int bits) {
    return fixed_saturate(x * (INT64_C(1) << shift), bits);
}

/* x times a multiplier. It rounds twice: after the product, and after the shift. */
static inline int32_t fixed_scale(int32_t x, fixed_multiplier m) {
    int32_t raised = (int32_t)((uint32_t)x << int_clamp(m.shift, 0, 31));
    return fixed_shift_right(fixed_mul(raised, m.mantissa, 32), -m.shift);
}

/* The mantissa as a 16-bit Q0 number. */
static inline int32_t fixed_short_mantissa(fixed_multiplier m) {
    return fixed_saturate(((int64_t)m.mantissa + (1 << 15)) >> 16, 16);
}

static inline int fixed_wide_shift(fixed_multiplier m) { return (int)int_max(15 - m.shift, 1); }

/* A 64-bit sum times a multiplier, which is first cut to 16 bits. It rounds once. */
static inline int32_t fixed_scale_wide(int64_t x, fixed_multiplier m) {
    int shift = fixed_wide_shift(m);
    uint64_t product = (uint64_t)x * (uint64_t)fixed_short_mantissa(m);
    return fixed_saturate((int64_t)(product + (UINT64_C(1) << (shift - 1))) >> shift, 32);
}

/* e^x in Q0, for x <= 0. */
int32_t fixed_exp(int32_t x, int integer_bits, int bits);

/* From 16 bits with these integer bits, to 16-bit Q0. */
int32_t fixed_logistic(int32_t x, int integer_bits);
int32_t fixed_tanh(int32_t x, int integer_bits);

/* The rest work in 32 bits, on x > 0. */
fixed_multiplier fixed_reciprocal(int32_t x, int integer_bits);
fixed_multiplier fixed_inverse_sqrt(int32_t x);

/* The logarithm, in Q5, of a Q12 number that is 1 or more. */
int32_t fixed_log(int32_t x);
