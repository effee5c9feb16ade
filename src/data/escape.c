#include "data/escape.h"

#include "data/utf8.h"

void escape_text(text *out, str s, escape_style style) {
    for (size_t at = 0, start = 0; at < s.size; start = at) {
        uint32_t code = utf8_next(s, &at);
        if (code == '\n') text_add(out, style == ESCAPE_LINES ? "\n" : "\\n");
        else if (style == ESCAPE_QUOTED && (code == '"' || code == '\\'))
            text_printf(out, "\\%c", code);
        else if (!utf8_is_unsafe(code)) text_append(out, s.data + start, at - start);
        else
            for (; start < at; start++) text_printf(out, "\\x%02x", (uint8_t)s.data[start]);
    }
}
