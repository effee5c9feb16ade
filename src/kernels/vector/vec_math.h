/* Elementary functions, each within a few units in the last place, with NaN and infinities passed
 * on. The polynomials are minimax fits of relative error over the ranges given. */
#pragma once

#include "kernels/vector/vec.h"

ALWAYS_INLINE vec_f32 vec_truth(vec_i32 mask) { return (vec_f32)(mask & (vec_i32)vec_splat(1)); }

/* Horner's rule, from the highest power down. */
ALWAYS_INLINE vec_f32 vec_polynomial(vec_f32 x, const float *terms, int count) {
    vec_f32 sum = vec_splat(terms[0]);
    VEC_FOR(i, count - 1) sum = vec_fma(sum, x, vec_splat(terms[i + 1]));
    return sum;
}
#define VEC_POLYNOMIAL(x, ...) \
    vec_polynomial(x, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

#define LOG2_E 1.44269504F

/* ln 2 in two parts, the first so short that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F

/* e^(x + tail) = 2 * half_power * (1 + excess). Half of the power, because 2^128 is no float. */
typedef struct {
    vec_f32 half_power, excess;
} vec_exp_parts;

/* For x + tail in [-87.5, 89]. Below -87 the power is zero. */
ALWAYS_INLINE vec_exp_parts vec_split_exp(vec_f32 x, vec_f32 tail, bool has_tail) {
    /* Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits. */
    const float rounder = 0x1.8p23F + 126;
    vec_f32 rounded = vec_fma(has_tail ? x + tail : x, vec_splat(LOG2_E), vec_splat(rounder));
    vec_f32 n = rounded - rounder;
    vec_f32 r = vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
    if (has_tail) r += tail;
    /* (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2 */
    vec_f32 curve =
        VEC_POLYNOMIAL(r, 0.00139012937F, 0.00836316214F, 0.0416668536F, 0.166665772F, 0.5F);
    return (vec_exp_parts){(vec_f32)((vec_u32)rounded << 23), vec_fma(r * r, curve, r)};
}

ALWAYS_INLINE vec_f32 vec_join_exp(vec_exp_parts e) {
    return vec_fma(e.excess, vec_splat(2), vec_splat(2)) * e.half_power;
}

ALWAYS_INLINE vec_f32 vec_exp(vec_f32 x) {
    return vec_join_exp(vec_split_exp(vec_clamp(x, -87.5F, 89), x, false));
}

/* For x up to 80. */
ALWAYS_INLINE vec_f32 vec_expm1(vec_f32 x) {
    vec_exp_parts e = vec_split_exp(vec_clamp(x, -80, 80), x, false);
    vec_f32 power = e.half_power + e.half_power;
    return vec_fma(power, e.excess, power - 1);
}

ALWAYS_INLINE vec_f32 vec_sigmoid(vec_f32 x) { return 1 / (1 + vec_exp(-x)); }

ALWAYS_INLINE vec_f32 vec_tanh(vec_f32 x) {
    vec_f32 grown = vec_expm1(vec_abs(x + x));
    return vec_with_sign_of(grown / (grown + 2), x);
}

/* x = 2^n * m with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)). */
ALWAYS_INLINE vec_f32 vec_log(vec_f32 x) {
    const uint32_t root_half = 0x3f3504f3;
    vec_u32 offset = (vec_u32)x - root_half;
    vec_f32 n = __builtin_convertvector((vec_i32)offset >> 23, vec_f32);
    vec_f32 m = (vec_f32)((offset & 0x7fffff) + root_half);
    vec_f32 s = (m - 1) / (m + 1), square = s * s;
    vec_f32 series = VEC_POLYNOMIAL(square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2);
    vec_f32 log = vec_fma(n, vec_splat(LN2_HIGH), vec_fma(s, series, n * LN2_LOW));
    vec_f32 special =
        vec_select(x == 0, vec_splat(-INFINITY), vec_select(x < 0, vec_splat(NAN), x));
    return vec_select((x > 0) & (x < INFINITY), log, special);
}

/* The ratio undoes the rounding of 1 + x. */
ALWAYS_INLINE vec_f32 vec_log1p(vec_f32 x) {
    vec_f32 sum = 1 + x;
    return vec_select((sum == 1) | (x == INFINITY), x, vec_log(sum) * (x / (sum - 1)));
}

/* With r = |x| - n pi / 2, the result is +-sin r or +-cos r. The second makes each peak exactly 1.
 */
ALWAYS_INLINE vec_f32 vec_sine(vec_f32 x, bool is_cosine) {
    typedef double vec_f64 __attribute__((vector_size(2 * sizeof(vec_f32))));
    const float largest = 0x1p20F; /* past this, n is not near enough */
    vec_f32 size = vec_abs(x), rounded = size * (float)M_2_PI + 0x1.8p23F;
    vec_f64 n = __builtin_convertvector(rounded - 0x1.8p23F, vec_f64);
    /* pi / 2 in two parts, the first so short that its product with n is exact. */
    vec_f32 r = __builtin_convertvector(__builtin_convertvector(size, vec_f64) -
                                            n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34,
                                        vec_f32);
    vec_f32 square = r * r;
    vec_f32 sine = vec_fma(
        r * square, VEC_POLYNOMIAL(square, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6), r);
    vec_f32 cosine =
        VEC_POLYNOMIAL(square, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1);
    vec_u32 quarter = (vec_u32)rounded + (is_cosine ? 1U : 0U);
    vec_u32 sign = (quarter << 30 ^ (is_cosine ? (vec_u32){0} : (vec_u32)x)) & 1U << 31;
    vec_f32 result = (vec_f32)((vec_u32)vec_select((quarter & 1) == 1, cosine, sine) ^ sign);
    if (vec_sum(vec_truth(size > largest)) > 0)
        for (int i = 0; i < VEC_LANES; i++)
            if (size[i] > largest) result[i] = is_cosine ? cosf(x[i]) : sinf(x[i]);
    return result;
}

/* erfc(x) for x >= 0. */
ALWAYS_INLINE vec_f32 vec_erfc_of_size(vec_f32 x) {
    x = vec_min(vec_splat(9.35F), x);
    vec_f32 t = 2 / (2 + x);
    /* erfc(x) e^(x^2) / t for x in [0, 10] */
    vec_f32 curve =
        VEC_POLYNOMIAL(t, -0.0590976738F, 0.284715412F, -0.487491524F, 0.278401819F, -0.0268569916F,
                       0.202785115F, 0.243078829F, 0.282378752F, 0.282086221F);
    /* The exponential would magnify any rounding of x^2, so the top bits are squared exactly. */
    vec_f32 top = (vec_f32)((vec_i32)x & ~0xfff);
    return t * curve * vec_join_exp(vec_split_exp(-top * top, (top - x) * (top + x), true));
}

ALWAYS_INLINE vec_f32 vec_erfc(vec_f32 x) {
    vec_f32 tail = vec_erfc_of_size(vec_abs(x));
    return vec_select(x < 0, 2 - tail, tail);
}

ALWAYS_INLINE vec_f32 vec_erf(vec_f32 x) {
    /* erf(x) / x in x^2, for |x| <= 1 */
    vec_f32 near_zero =
        x * VEC_POLYNOMIAL(x * x, 7.853861e-05F, -0.000801019352F, 0.00518832767F, -0.0268538119F,
                           0.112835851F, -0.376126258F, 1.12837917F);
    vec_f32 size = vec_abs(x);
    return vec_select(size < 1, near_zero, vec_with_sign_of(1 - vec_erfc_of_size(size), x));
}

/* 2^(x * factor) = power * 2^rest, with |rest| <= 1/2. */
typedef struct {
    vec_f32 power, rest;
} vec_exp2_parts;

/* For an exponent in [-127, 128]; those ends give zero and infinity. This is cheaper than
 * vec_split_exp, but its relative error grows with the exponent. */
ALWAYS_INLINE vec_exp2_parts vec_split_exp2(vec_f32 x, float factor) {
    const float rounder = 0x1.8p23F + 127;
    vec_f32 rounded = vec_fma(x, vec_splat(factor), vec_splat(rounder));
    return (vec_exp2_parts){(vec_f32)((vec_u32)rounded << 23),
                            vec_fma(x, vec_splat(factor), rounder - rounded)};
}

ALWAYS_INLINE vec_f32 vec_exp2(vec_f32 x, float factor) {
    vec_exp2_parts e = vec_split_exp2(x, factor);
    return e.power * VEC_POLYNOMIAL(e.rest, 0.00132647425F, 0.009671518F, 0.0555073376F,
                                    0.24022242F, 0.693146978F, 1);
}

/* A sigmoid divides anyway, so 2^rest is taken as the ratio (even + odd) / (even - odd). */
ALWAYS_INLINE vec_f32 vec_times_sigmoid(vec_f32 x, vec_f32 gate) {
    vec_exp2_parts e = vec_split_exp2(vec_clamp(gate, -88.7F, 87), -LOG2_E);
    vec_f32 even = vec_fma(e.rest, e.rest, vec_splat(25.0391149F)), odd = e.rest * 8.67784167F;
    return x * ((even - odd) / vec_fma(e.power, even + odd, even - odd));
}

/* (1 + tanh(u)) / 2 = sigmoid(2u) */
ALWAYS_INLINE vec_f32 vec_gelu_tanh(vec_f32 x) {
    return vec_times_sigmoid(x, x * VEC_POLYNOMIAL(x * x, 0.0713548163F, 1.59576912F));
}

ALWAYS_INLINE vec_f32 vec_gelu(vec_f32 x) {
    /* log2 of the normal distribution's tail, fitted for absolute error. It only ever falls. */
    vec_f32 exponent = VEC_POLYNOMIAL(vec_abs(x), -2.33491918e-06F, 3.37374341e-05F,
                                      -0.000161291885F, -0.000191708623F, 0.00712687234F,
                                      -0.0525336186F, -0.45919828F, -1.15110604F, -1);
    vec_f32 tail = vec_exp2(vec_max(vec_splat(-127), exponent), 1);
    return x * vec_select(x < 0, tail, 1 - tail);
}

ALWAYS_INLINE vec_f32 vec_hard_sigmoid(vec_f32 x) { return vec_clamp(x + 3, 0, 6) * (1.0F / 6); }

/* max(x, 0) + ln(1 + e) with e = exp(-|x|), and ln(1 + e) = 2 atanh(e / (2 + e)). */
ALWAYS_INLINE vec_f32 vec_softplus(vec_f32 x) {
    vec_f32 e = vec_exp(-vec_abs(x)), s = e / (2 + e);
    /* 2 atanh(s) / s in s^2, for s <= 1/3 */
    vec_f32 series =
        VEC_POLYNOMIAL(s * s, 0.280246796F, 0.279990999F, 0.400217013F, 0.666664131F, 2);
    return vec_fma(s, series, vec_max(vec_splat(0), x));
}

/* Ties go to the even one. From 2^23 on, every float is whole. */
ALWAYS_INLINE vec_f32 vec_nearest_whole(vec_f32 x) {
    vec_f32 size = vec_abs(x);
    return vec_select(size < 0x1p23F, vec_with_sign_of(size + 0x1p23F - 0x1p23F, x), x);
}

ALWAYS_INLINE vec_f32 vec_whole_below(vec_f32 x) {
    vec_f32 nearest = vec_nearest_whole(x);
    return nearest - vec_truth(nearest > x);
}

/* Adding 2^13 times the leading bit leaves float16's eleven digits, or a denormal's fewer. */
ALWAYS_INLINE vec_f32 vec_nearest_half(vec_f32 x) {
    vec_f32 size = vec_abs(x);
    vec_f32 rounder = (vec_f32)((vec_i32)vec_max(size, vec_splat(0x1p-14F)) & 0x7f800000) * 0x1p13F;
    return vec_with_sign_of(
        vec_select(size >= 65520, vec_splat(INFINITY), size + rounder - rounder), x);
}

ALWAYS_INLINE vec_f32 vec_nearest_bfloat(vec_f32 x) {
    vec_u32 bits = (vec_u32)x;
    return vec_select(vec_is_nan(x), x, (vec_f32)((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000));
}
