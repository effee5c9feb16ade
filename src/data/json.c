#include "data/json.h"

#include "data/utf8.h"

void json_string(text *out, str s) {
    text_add(out, "\"");
    for (size_t at = 0; at < s.size;) {
        uint32_t code = utf8_next(s, &at);
        if (code == '"' || code == '\\') text_printf(out, "\\%c", code);
        else if (code >= ' ' && code <= '~') text_printf(out, "%c", code);
        else if (code < 0x10000) text_printf(out, "\\u%04x", code);
        else text_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    }
    text_add(out, "\"");
}
