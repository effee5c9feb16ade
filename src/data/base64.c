#include "data/base64.h"

#define SHARED_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *const alphabets[] = {
    [BASE64_STANDARD] = SHARED_DIGITS "+/", [BASE64_URL_SAFE] = SHARED_DIGITS "-_"};

void base64_encode(str bytes, base64_alphabet alphabet, bool is_padded, char *to) {
    const char *digits = alphabets[alphabet], *end = to + base64_size(bytes.size, is_padded);
    uint32_t bits = 0;
    int pending = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << 8 | (uint8_t)bytes.data[i];
        for (pending += 8; pending >= 6;) *to++ = digits[bits >> (pending -= 6) & 63];
    }
    if (pending) *to++ = digits[bits << (6 - pending) & 63];
    while (to < end) *to++ = '=';
}

tufa_status *base64_decode(str digits, base64_alphabet alphabet, char *to, str *out) {
    int8_t values[256];
    memset(values, -1, sizeof values);
    for (int8_t i = 0; i < 64; i++) values[(uint8_t)alphabets[alphabet][i]] = i;
    if (digits.size % 4 == 0 && str_ends_with(digits, str_of("=")))
        digits.size -= str_ends_with(digits, str_of("==")) ? 2 : 1;
    REQUIRE(digits.size % 4 != 1, "has a length that base64 never has");
    *out = (str){to, digits.size * 3 / 4};
    uint32_t bits = 0;
    for (size_t i = 0, pending = 0; i < digits.size; i++) {
        int8_t value = values[(uint8_t)digits.data[i]];
        REQUIRE(value >= 0, "is not %sbase64 at byte %zu",
                alphabet == BASE64_URL_SAFE ? "URL-safe " : "", i);
        bits = bits << 6 | (uint8_t)value;
        if ((pending += 6) >= 8) *to++ = (char)(bits >> (pending -= 8));
    }
    return NULL;
}
