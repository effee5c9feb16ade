#include "data/utf8.h"

static bool is_surrogate(uint32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

int32_t utf8_read(str s, size_t *at) {
    int32_t lead = (uint8_t)s.data[(*at)++];
    if (lead < 0x80) return lead;
    if (lead < 0xC2 || lead > 0xF4) return UTF8_MALFORMED;
    int following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    /* The second byte's range rules out overlong forms, surrogates and what is past the last. */
    int32_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int32_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    int32_t code = lead & 0x3F >> following;
    for (; following--; low = 0x80, high = 0xBF, ++*at) {
        int32_t next = *at < s.size ? (uint8_t)s.data[*at] : 0;
        if (next < low || next > high) return UTF8_MALFORMED;
        code = code << 6 | (next & 0x3F);
    }
    return code;
}

uint32_t utf8_next(str s, size_t *at) {
    size_t start = *at;
    int32_t code = utf8_read(s, at);
    if (code != UTF8_MALFORMED) return (uint32_t)code;
    *at = start + 1;
    return UTF8_INVALID;
}

size_t utf8_put(uint32_t code, char *to) {
    if (code > 0x10FFFF || is_surrogate(code)) return 0;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    size_t size = 0;
    to[size++] = (char)((more ? 0xFF80U >> more : 0) | code >> 6 * more);
    while (more--) to[size++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    return size;
}
