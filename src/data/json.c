#include "data/json.h"

enum { REPLACEMENT = 0xFFFD };

/* Decodes the character at *at and steps over it. */
static uint32_t next_character(str s, size_t *at) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (uint8_t)s.data[(*at)++];
    if (code < 0x80) return code;
    size_t more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
    if (code < 0xC0 || code >= 0xF8 || more > s.size - *at) return REPLACEMENT;
    code &= 0x3F >> more;
    for (size_t i = 0; i < more; i++) {
        uint8_t byte = (uint8_t)s.data[*at + i];
        if (byte >> 6 != 2) return REPLACEMENT;
        code = code << 6 | (byte & 0x3F);
    }
    if (code < smallest[more] || code > 0x10FFFF || code >> 11 == 0xD800 >> 11) return REPLACEMENT;
    *at += more;
    return code;
}

void json_string(text *out, str s) {
    text_add(out, "\"");
    for (size_t at = 0; at < s.size;) {
        uint32_t code = next_character(s, &at);
        if (code == '"' || code == '\\') text_printf(out, "\\%c", code);
        else if (code >= ' ' && code <= '~') text_printf(out, "%c", code);
        else if (code < 0x10000) text_printf(out, "\\u%04x", code);
        else text_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    }
    text_add(out, "\"");
}
