/* The cell of an integer LSTM. LiteRT's 16-bit logistic and tanh are particular sequences of
 * rounded products, which are followed here in lanes of 32 bits. */
#include "kernels/vector/int_entries.h"

enum { GATE_BITS = 3, ONE = INT16_MAX, Q2_ONE = 1 << 13 };

ALWAYS_INLINE vec_i32 clamp(vec_i32 x, int32_t low, int32_t high) {
    return vec_min_ints(vec_max_ints(x, vec_splat_int(low)), vec_splat_int(high));
}

ALWAYS_INLINE vec_i32 saturate(vec_i32 x) { return clamp(x, INT16_MIN, INT16_MAX); }
ALWAYS_INLINE vec_i32 mul(vec_i32 a, vec_i32 b) { return (a * b + (1 << 14)) >> 15; }
ALWAYS_INLINE vec_i32 mul_by(vec_i32 a, int32_t b) { return mul(a, vec_splat_int(b)); }

/* Ties round away from zero. */
ALWAYS_INLINE vec_i32 shift_right(vec_i32 x, int shift) {
    return (x + (1 << (shift - 1)) + (x < 0)) >> shift;
}

/* e^x in Q0 for x < 0: a series about -1/8, times a power for each bit of the whole quarters. */
ALWAYS_INLINE vec_i32 exponential(vec_i32 x, int integer_bits) {
    static const int32_t powers[] = {25520, 19875, 12055, 4435, 600, 11, 0};
    enum { EXP_MINUS_EIGHTH = 28918, ONE_THIRD = 10923 };
    const int32_t quarter = 1 << (13 - integer_bits);
    const vec_i32 rest = (x & (quarter - 1)) - quarter, quarters = rest - x;
    const vec_i32 d = rest * (1 << integer_bits) + (1 << 12), d2 = mul(d, d);
    const vec_i32 tail = mul_by(shift_right(mul(d2, d2), 2) + mul(d2, d), ONE_THIRD) + d2;
    vec_i32 y = saturate(EXP_MINUS_EIGHTH + mul_by(d + shift_right(tail, 1), EXP_MINUS_EIGHTH));
    for (int i = 0; i < int_min(integer_bits + 2, COUNT_OF(powers)); i++)
        y = vec_select_ints((quarters & quarter << i) != 0, mul_by(y, powers[i]), y);
    return y & (x >= -128 * quarter);
}

/* 2 / (1 + e^-|x|) in Q2, by Newton's method. */
ALWAYS_INLINE vec_i32 twice_logistic(vec_i32 x, int integer_bits) {
    enum { Q2_48_OVER_17 = 23130, Q2_MINUS_32_OVER_17 = -15420 };
    const vec_i32 half = (exponential(vec_min_ints(x, -x), integer_bits) + ONE + 1) >> 1;
    vec_i32 y = Q2_48_OVER_17 + mul_by(half, Q2_MINUS_32_OVER_17);
    VEC_FOR(i, 3) y += 4 * mul(y, Q2_ONE - mul(half, y));
    return y;
}

ALWAYS_INLINE vec_i32 logistic(vec_i32 x) {
    const vec_i32 y = saturate(2 * twice_logistic(x, GATE_BITS));
    return vec_select_ints(x == 0, vec_splat_int(1 << 14), vec_select_ints(x > 0, y, ONE - y));
}

ALWAYS_INLINE vec_i32 hyperbolic_tangent(vec_i32 x, int integer_bits) {
    const vec_i32 y = saturate(4 * (twice_logistic(x, integer_bits + 1) - Q2_ONE));
    return vec_select_ints(x > 0, y, -y) & (x != 0);
}

ALWAYS_INLINE vec_i32 load_shorts(const int16_t *from, int64_t count, int64_t at) {
    vec_u8 copy;
    return vec_shorts_to_ints(vec_readable(INT_I16, &(int_array){from, .count = count}, at, &copy));
}

/* The gates are numbered from the last. */
ALWAYS_INLINE vec_i32 gate(const int_lstm_row *r, int number, int64_t unit) {
    const int64_t width = (3 + r->has_input_gate) * r->units, at = width - number * r->units + unit;
    const vec_i32 from_state = vec_load_some_ints(r->from_state + at, width - at);
    return saturate(clamp(from_state, -(1 << 16), 1 << 16) + load_shorts(r->from_input, width, at));
}

void VEC_NAME(int_lstm)(const int_lstm_row *r) {
    enum { OUTPUT = 1, CANDIDATE, FORGET, INPUT, RUN = 4 * VEC_BYTES };
    const vec_multiplier to_hidden = vec_splat_multiplier(r->to_hidden);
    const int32_t high = r->clip ? r->clip : INT16_MAX, low = r->clip ? -r->clip : INT16_MIN;
    for (int64_t first = 0; first < r->units; first += RUN) {
        const int64_t count = int_min(r->units - first, RUN);
        int32_t cell[RUN], hidden[RUN];
        for (int64_t i = 0, unit = first; i < count; i += VEC_LANES, unit += VEC_LANES) {
            vec_i32 forget = logistic(gate(r, FORGET, unit));
            vec_i32 admit = r->has_input_gate ? logistic(gate(r, INPUT, unit)) : ONE - forget;
            vec_i32 candidate = hyperbolic_tangent(gate(r, CANDIDATE, unit), GATE_BITS);
            vec_i32 c = clamp(shift_right(forget * load_shorts(r->old_cell, r->units, unit), 15) +
                                  shift_right(admit * candidate, 15 + r->cell_bits),
                              low, high);
            vec_i32 h = logistic(gate(r, OUTPUT, unit)) * hyperbolic_tangent(c, r->cell_bits);
            vec_store_ints(cell + i, c);
            vec_store_ints(hidden + i, vec_scale(h, &to_hidden));
        }
        VEC_NAME(int_encode)(cell, count, &(int_encoding){INT_I16, 0, low, high}, r->cell, first);
        VEC_NAME(int_encode)(hidden, count, &r->hidden_encoding, r->hidden, first);
    }
}
