#include "ops/lite/fixed_point.h"

#include <math.h>

/* Constants are 32-bit Q0 unless they say otherwise. */
enum {
    EXP_MINUS_EIGHTH = 1895147668,
    ONE_THIRD = 715827883,
    Q2_48_OVER_17 = 1515870810,
    Q2_MINUS_32_OVER_17 = -1010580540,
    SQRT_HALF = 1518500250,
    FOURTH_ROOT_OF_HALF = 1805811301,
    LOG_2 = 1488522236,
};

fixed_multiplier fixed_multiplier_of(double real) {
    int shift = 0;
    int64_t mantissa = isfinite(real) ? llround(ldexp(frexp(real, &shift), 31)) : 0;
    if (mantissa > INT32_MAX) mantissa /= 2, shift++;
    if (shift < -31) return (fixed_multiplier){0};
    return (fixed_multiplier){(int32_t)mantissa, (int)int_min(shift, 31)};
}

static int32_t narrowed(int32_t constant, int bits) {
    return fixed_shift_right(constant, 32 - bits);
}

/* Q0 cannot hold 1, and takes its largest number for it. */
static int32_t one(int integer_bits, int bits) {
    return fixed_shift_left(1, bits - 1 - integer_bits, bits);
}

/* e^x for x in [-1/4, 0), from Taylor's series about -1/8. */
static int32_t exp_near_zero(int32_t x, int bits) {
    int32_t d = x + (1 << (bits - 4)), d2 = fixed_mul(d, d, bits);
    int32_t high_terms = fixed_shift_right(fixed_mul(d2, d2, bits), 2) + fixed_mul(d2, d, bits);
    int32_t tail = fixed_mul(high_terms, narrowed(ONE_THIRD, bits), bits) + d2;
    int32_t centre = narrowed(EXP_MINUS_EIGHTH, bits);
    return fixed_saturate((int64_t)centre + fixed_mul(centre, d + fixed_shift_right(tail, 1), bits),
                          bits);
}

int32_t fixed_exp(int32_t x, int integer_bits, int bits) {
    /* e^(-1/4), e^(-1/2), and so on to e^-16. */
    static const int32_t powers[] = {1672461947, 1302514674, 790015084, 290630308,
                                     39332535,   720401,     242};
    int fraction_bits = bits - 1 - integer_bits;
    if (x == 0) return one(0, bits);
    if (x < -(INT64_C(32) << fraction_bits)) return 0;
    int32_t quarter = 1 << (fraction_bits - 2), rest = (x & (quarter - 1)) - quarter;
    int32_t result = exp_near_zero(fixed_shift_left(rest, integer_bits, bits), bits);
    int32_t quarters = (rest - x) >> (fraction_bits - 2);
    for (size_t i = 0; i < COUNT_OF(powers); i++)
        if (quarters >> i & 1) result = fixed_mul(result, narrowed(powers[i], bits), bits);
    return result;
}

/* 2 / (1 + x) in Q2, for x in Q0, by Newton's method. */
static int32_t two_over_one_plus(int32_t x, int bits) {
    int32_t half = fixed_shift_right((int64_t)x + one(0, bits), 1);
    int32_t y =
        narrowed(Q2_48_OVER_17, bits) + fixed_mul(half, narrowed(Q2_MINUS_32_OVER_17, bits), bits);
    for (int i = 0; i < 3; i++) {
        int32_t error = one(2, bits) - fixed_mul(half, y, bits);
        y += fixed_shift_left(fixed_mul(y, error, bits), 2, bits);
    }
    return y;
}

static int32_t one_over_one_plus(int32_t x, int bits) {
    return fixed_shift_left(two_over_one_plus(x, bits), 1, bits);
}

int32_t fixed_logistic(int32_t x, int integer_bits) {
    if (x == 0) return 1 << 14;
    int32_t y = one_over_one_plus(fixed_exp(x < 0 ? x : -x, integer_bits, 16), 16);
    return x > 0 ? y : one(0, 16) - y;
}

int32_t fixed_tanh(int32_t x, int integer_bits) {
    if (x == 0) return 0;
    int32_t decay = fixed_exp(x < 0 ? x : -x, integer_bits + 1, 16);
    int32_t y = fixed_shift_left(two_over_one_plus(decay, 16) - one(2, 16), 2, 16);
    return x > 0 ? y : -y;
}

static int leading_zeros(int32_t x) { return __builtin_clz((uint32_t)x); }

fixed_multiplier fixed_reciprocal(int32_t x, int integer_bits) {
    int zeros = leading_zeros(x);
    int32_t fraction = (int32_t)((uint32_t)x << zeros & INT32_MAX);
    return (fixed_multiplier){one_over_one_plus(fraction, 32), zeros - integer_bits};
}

static int32_t mul(int32_t a, int32_t b) { return fixed_mul(a, b, 32); }

fixed_multiplier fixed_inverse_sqrt(int32_t x) {
    if (x <= 1) return (fixed_multiplier){INT32_MAX, 0};
    /* Powers of four bring x into [2^27, 2^29), where Newton's method runs in Q3. */
    int shift = -11;
    for (; x >= 1 << 29; x /= 4) shift--;
    for (; x < 1 << 27; x *= 4) shift++;
    int32_t half = fixed_shift_right(x >> 1, 1), y = one(3, 32), three_halves = y + y / 2;
    for (int i = 0; i < 5; i++) {
        int32_t cube = fixed_shift_left(mul(mul(y, y), y), 6, 32);
        y = fixed_shift_left(mul(three_halves, y) - mul(half, cube), 3, 32);
    }
    y = mul(y, SQRT_HALF);
    return shift > 0 ? (fixed_multiplier){y << shift, 0} : (fixed_multiplier){y, shift};
}

int32_t fixed_log(int32_t x) {
    /* x = r * 2^power with r close to 2^(-1/4), by the better of two splits. `power` is in Q6. */
    int zeros = leading_zeros(x), room = leading_zeros(mul(x, SQRT_HALF)) - 1;
    int32_t r = (int32_t)int_min(fixed_shift_left(mul(x << (zeros - 1), SQRT_HALF), 1, 32),
                                 fixed_shift_left(x, room, 32));
    int32_t unit = one(6, 32);
    int32_t power = (int32_t)int_max((12 - zeros) * unit + unit / 4, (12 - room) * unit - unit / 4);

    /* A rational function of r gives the rest. With k = 2^(1/4), these are 11k/240, k/20,
     * 2/k - k and k/4. */
    enum { CUBIC = 117049297, SQUARE = 127690142, CONSTANT = 1057819769, LINEAR = 638450708 };
    int32_t p = fixed_shift_right((int64_t)r + FOURTH_ROOT_OF_HALF, 1);
    int32_t q = 2 * (r - FOURTH_ROOT_OF_HALF), q2 = mul(q, q);
    int32_t above = mul(q, r) + mul(mul(q, q2), CUBIC);
    int32_t below = mul(p, CONSTANT + q + mul(SQUARE, q2)) + mul(LINEAR, q);
    int32_t rest = mul(fixed_shift_right(above, 6), one_over_one_plus(below, 32));
    return fixed_shift_left(mul(power, LOG_2) + rest, 1, 32);
}
