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

bool utf8_is_valid(str s) {
    size_t at = 0;
    for (uint64_t word; s.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, s.data + at, sizeof word);
        if (word & UINT64_C(0x8080808080808080)) break;
    }
    while (at < s.size)
        if (utf8_read(s, &at) == UTF8_MALFORMED) return false;
    return true;
}

tufa_status *utf8_from_legacy(mem_arena *arena, str *s) {
    /* From 0x80; any other byte is its own code. */
    static const uint16_t codes[] = {0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                     0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                     0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                     0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    char *to;
    TRY_NEW(to, arena, 3 * s->size);
    size_t size = 0;
    for (size_t i = 0; i < s->size; i++) {
        uint32_t byte = (uint8_t)s->data[i];
        size += utf8_put(byte - 0x80 < COUNT_OF(codes) ? codes[byte - 0x80] : byte, to + size);
    }
    *s = (str){to, size};
    return NULL;
}

void utf8_append(text *out, str s) {
    char bytes[4];
    for (size_t at = 0; at < s.size;) text_append(out, bytes, utf8_put(utf8_next(s, &at), bytes));
}
