#include "data/utf8.h"

static bool is_surrogate(uint32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

uint32_t utf8_next(str s, size_t *at) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (uint8_t)s.data[(*at)++];
    if (code < 0x80) return code;
    size_t more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
    if (code < 0xC0 || code >= 0xF8 || more > s.size - *at) return UTF8_INVALID;
    code &= 0x3F >> more;
    for (size_t i = 0; i < more; i++) {
        uint8_t byte = (uint8_t)s.data[*at + i];
        if (byte >> 6 != 2) return UTF8_INVALID;
        code = code << 6 | (byte & 0x3F);
    }
    if (code < smallest[more] || code > 0x10FFFF || is_surrogate(code)) return UTF8_INVALID;
    *at += more;
    return code;
}

size_t utf8_put(uint32_t code, char *to) {
    if (code > 0x10FFFF || is_surrogate(code)) return 0;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    size_t size = 0;
    to[size++] = (char)((more ? 0xFF80U >> more : 0) | code >> 6 * more);
    while (more--) to[size++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    return size;
}
