#include "base/str.h"

#include <locale.h>
#include <stdlib.h>

#include "base/decimal.h"

int str_compare(str a, str b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool str_next(str *rest, char separator, str *piece) {
    if (!rest->size) return false;
    const char *found = memchr(rest->data, separator, rest->size);
    *piece = (str){rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = str_slice(*rest, piece->size + (found != NULL), rest->size);
    return true;
}

int str_find_word(const char *words, str word) {
    str rest = str_of(words), piece;
    for (int index = 0; str_next(&rest, ' ', &piece); index++)
        if (str_equal(piece, word)) return index;
    return -1;
}

static uint64_t mix(uint64_t x) {
    unsigned __int128 product = (unsigned __int128)x * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t str_hash(str s, uint64_t seed) {
    uint64_t hash = mix(seed + s.size + 1), word;
    size_t at = 0;
    for (; s.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, s.data + at, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; at < s.size; at++) word = word << 8 | (uint8_t)s.data[at];
    return mix(hash ^ word);
}

static bool digits_to_uint(str s, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < s.size; i++) {
        unsigned digit = (unsigned)(s.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, digit, out))
            return false;
    }
    return s.size > 0;
}

bool str_to_uint(str s, uint64_t *out) {
    return digits_to_uint(str_slice(s, s.size && s.data[0] == '+', s.size), out);
}

bool str_to_int(str s, int64_t *out) {
    bool negative = s.size && s.data[0] == '-';
    uint64_t magnitude;
    if (!(negative ? digits_to_uint(str_slice(s, 1, s.size), &magnitude)
                   : str_to_uint(s, &magnitude)))
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + negative;
}

/* A float is read directly, since rounding by way of a double can differ in the last bit. */
static bool parse_real(str s, bool as_float, double *out) {
    if (decimal_read(s, as_float, out)) return true;
    char buffer[512], *end;
    if (!s.size || s.size >= sizeof buffer || (uint8_t)s.data[0] <= ' ') return false;
    memcpy(buffer, s.data, s.size);
    buffer[s.size] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* built in: never allocated */
    *out = as_float ? strtof_l(buffer, &end, plain) : strtod_l(buffer, &end, plain);
    freelocale(plain);
    return end == buffer + s.size;
}

bool str_to_double(str s, double *out) { return parse_real(s, false, out); }

bool str_to_float(str s, float *out) {
    double wide = 0;
    bool good = parse_real(s, true, &wide);
    *out = (float)wide;
    return good;
}
