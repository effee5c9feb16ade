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

/* Appends digits to *number, and gives how many there were. */
static int64_t take_digits(const char **at, const char *end, uint64_t *number) {
    const char *first = *at, *p = first;
    uint64_t sum = *number;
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

bool decimal_read(str s, bool as_float, double *out) {
    if (!s.size) return false;
    const char *at = s.data, *end = at + s.size;
    bool negative = take_minus(&at, end);
    uint64_t digits = 0, exponent = 0;
    int64_t whole = take_digits(&at, end, &digits), power = 0;
    if (at < end && *at == '.') at++, power = -take_digits(&at, end, &digits);
    if (!(whole - power) || whole - power > MOST_DIGITS) return false;
    if (at < end && (*at | 0x20) == 'e') {
        at++;
        bool is_down = take_minus(&at, end);
        int64_t length = take_digits(&at, end, &exponent);
        if (length < 1 || length > 2) return false;
        power += is_down ? -(int64_t)exponent : (int64_t)exponent;
    }
    if (at != end) return false;
    double x = times_ten_to((double)digits, (int)power);
    if (as_float ? digits && (x < FLT_MIN || x > FLT_MAX || is_between_floats(x))
                 : digits >> DBL_MANT_DIG || power > EXACT_POWER || power < -EXACT_POWER)
        return false;
    x = as_float ? (float)x : x;
    *out = negative ? -x : x;
    return true;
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
    int power = (int)floor(ilogbf(value) * (M_LN2 / M_LN10)) - (FLT_DECIMAL_DIG - 1);
    if (times_ten_to(value, -power) >= 1e9) power++;
    const double nine = times_ten_to(value, -power), six = rint(nine / 1000);
    const double back = times_ten_to(six, power + 3);
    if (is_between_floats(back) || fabs(nine - floor(nine) - 0.5) < 1e-5) return NULL;
    const bool is_short = (float)back == value;
    int64_t number = llrint(is_short ? six * 1000 : nine);
    for (; number % 10 == 0; number /= 10) power++;
    return put_like_g(to, number, power, is_short ? FLT_DIG : FLT_DECIMAL_DIG);
}
