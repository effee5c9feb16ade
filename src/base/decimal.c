#include "base/decimal.h"

#include <float.h>
#include <math.h>

enum { EXACT_POWER = 22, MOST_DIGITS = 19 };

/* Rounds once if the power is within EXACT_POWER, and once more for each such step beyond. */
static double times_ten_to(double x, int power) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    for (; power > EXACT_POWER; power -= EXACT_POWER) x *= powers[EXACT_POWER];
    for (; power < -EXACT_POWER; power += EXACT_POWER) x /= powers[EXACT_POWER];
    return power < 0 ? x / powers[-power] : x * powers[power];
}

/* Appends up to eight digits to *number with no branch on any, and gives how many there were. */
static int take_eight(const char *at, uint64_t *number) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= '0' * each;
    const uint64_t others = (word | (word + 0x76 * each)) & 0x80 * each;
    const int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (!count) return 0;
    word <<= 8 * (8 - count); /* the first digit is the lowest byte, so these are leading zeros */
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *number = *number * scales[count] + (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

/* The same for any number of digits. */
ALWAYS_INLINE int64_t take_digits(const char **at, const char *end, bool may_be_long,
                                  uint64_t *number) {
    const char *first = *at, *p = first;
    uint64_t sum = *number;
    for (int count = 8; may_be_long && count == 8 && end - p >= 8; p += count)
        count = take_eight(p, &sum);
    for (; p < end && (unsigned)(*p - '0') < 10; p++) sum = sum * 10 + (unsigned)(*p - '0');
    *at = p, *number = sum;
    return p - first;
}

static bool take_minus(const char **at, const char *end) {
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

/* Whether a double that is a few units off could round to another float. */
static bool is_between_floats(double x) {
    enum { DROPPED = DBL_MANT_DIG - FLT_MANT_DIG, SLACK = 8 };
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return ((bits - (1U << (DROPPED - 1)) + SLACK) & ((1U << DROPPED) - 1)) <= 2 * (uint64_t)SLACK;
}

const char *decimal_take(const char *at, const char *end, bool as_float, double *out) {
    bool negative = take_minus(&at, end);
    uint64_t digits = 0, exponent = 0;
    int64_t whole = take_digits(&at, end, false, &digits), power = 0;
    if (at < end && *at == '.') at++, power = -take_digits(&at, end, true, &digits);
    if (!(whole - power) || whole - power > MOST_DIGITS) return NULL;
    if (at < end && (*at | 0x20) == 'e') {
        at++;
        bool is_down = take_minus(&at, end);
        int64_t length = take_digits(&at, end, false, &exponent);
        if (length < 1 || length > 2) return NULL;
        power += is_down ? -(int64_t)exponent : (int64_t)exponent;
    }
    double x = times_ten_to((double)digits, (int)power);
    if (as_float ? digits && (x < FLT_MIN || x > FLT_MAX || is_between_floats(x))
                 : digits >> DBL_MANT_DIG || power > EXACT_POWER || power < -EXACT_POWER)
        return NULL;
    x = as_float ? (float)x : x;
    *out = negative ? -x : x;
    return at;
}

bool decimal_read(str s, bool as_float, double *out) {
    return s.size && decimal_take(s.data, s.data + s.size, as_float, out) == s.data + s.size;
}

char *decimal_write_int(int64_t value, char *to) {
    char digits[DECIMAL_ROOM], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--first = '-';
    return mempcpy(to, first, (size_t)(end - first));
}

/* The shortest digits, to be multiplied by ten to the *power, that lie safely inside the interval
 * which rounds to this positive float. */
static int64_t shortest_digits(float value, int *power) {
    int exponent;
    bool is_round = frexpf(value, &exponent) == 0.5f && exponent > FLT_MIN_EXP;
    *power = (int)floor((exponent - 1) * (M_LN2 / M_LN10)) - (FLT_DECIMAL_DIG - 1);
    double scale = times_ten_to(1, -*power), middle = value * scale, margin = 1e-4;
    double above = ldexp(scale, (int)int_max(exponent, FLT_MIN_EXP) - FLT_MANT_DIG - 1);
    int64_t low = (int64_t)(middle - (is_round ? above / 2 : above) + margin) + 1;
    int64_t high = (int64_t)(middle + above - margin), unit = 1;
    for (; (low + 9) / 10 <= high / 10; unit *= 10, ++*power) low = (low + 9) / 10, high /= 10;
    return int_clamp(llrint(middle / (double)unit), low, high);
}

static char *put_zeros(char *to, int count) { return (char *)memset(to, '0', count) + count; }

/* The digits, with a point after the first `whole` of them if any are left. */
static char *put_digits(char *to, const char *digits, int count, int whole) {
    to = mempcpy(to, digits, (size_t)int_min(count, whole));
    if (count <= whole) return put_zeros(to, whole - count);
    *to++ = '.';
    return mempcpy(to, digits + whole, count - whole);
}

/* `number` times ten to the `power`, as "%g" with this precision or with as many digits as it has.
 */
static char *put_like_g(char *to, int64_t number, int power, int precision) {
    char digits[DECIMAL_ROOM];
    int count = (int)(decimal_write_int(number, digits) - digits);
    int exponent = power + count - 1;
    if (exponent >= 0 && exponent < int_max(count, precision))
        return put_digits(to, digits, count, exponent + 1);
    if (exponent < 0 && exponent >= -4)
        return mempcpy(put_zeros(mempcpy(to, "0.", 2), -exponent - 1), digits, count);
    to = mempcpy(put_digits(to, digits, count, 1), exponent < 0 ? "e-" : "e+", 2);
    exponent = exponent < 0 ? -exponent : exponent;
    return decimal_write_int(exponent, put_zeros(to, exponent < 10));
}

char *decimal_write_float(float value, char *to) {
    if (signbit(value)) *to++ = '-';
    if (value == 0) return put_zeros(to, 1);
    int power;
    int64_t number = shortest_digits(fabsf(value), &power);
    return put_like_g(to, number, power, FLT_DIG);
}

char *decimal_write_six_or_nine(float value, char *to) {
    if (value == 0) return decimal_write_float(value, to);
    if (!isnormal(value)) return NULL;
    if (value < 0) *to++ = '-', value = -value;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* 1233 / 4096 is near enough to the logarithm of 2. */
    int power = (((int)(bits >> 23) - 127) * 1233 >> 12) - (FLT_DECIMAL_DIG - 1);
    if (times_ten_to(value, -power) >= 1e9) power++;
    const double scaled = times_ten_to(value, -power);
    const int64_t whole = (int64_t)scaled, six = (whole + 500) / 1000;
    const double back = times_ten_to((double)six, power + 3), part = scaled - (double)whole;
    if (is_between_floats(back) || fabs(part - 0.5) < 1e-5) return NULL;
    const bool is_short = (float)back == value;
    int64_t number = is_short ? six * 1000 : whole + (part > 0.5);
    for (; number % 10 == 0; number /= 10) power++;
    return put_like_g(to, number, power, is_short ? FLT_DIG : FLT_DECIMAL_DIG);
}
