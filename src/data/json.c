#include "data/json.h"

#include "data/utf8.h"

static bool needs_no_escape(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

void json_string(text *out, str s) {
    text_add(out, "\"");
    for (size_t at = 0, start = 0; at < s.size; start = at) {
        while (at < s.size && needs_no_escape(s.data[at])) at++;
        text_append(out, s.data + start, at - start);
        if (at == s.size) break;
        uint32_t code = utf8_next(s, &at);
        if (code == '"' || code == '\\') text_printf(out, "\\%c", code);
        else if (code < 0x10000) text_printf(out, "\\u%04x", code);
        else text_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    }
    text_add(out, "\"");
}

static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
static void drop(str *rest, size_t size) { *rest = str_slice(*rest, size, rest->size); }

char json_peek(str *rest) {
    while (rest->size && is_space(rest->data[0])) drop(rest, 1);
    return rest->size ? rest->data[0] : 0;
}

static bool is_in_word(char c) {
    return (unsigned)(c - '0') < 10 || (unsigned)((c | 0x20) - 'a') < 26 || c == '.' || c == '-' ||
           c == '+';
}

/* Just past the quote that closes a string whose text starts at `at`; 0 if none does. */
static size_t string_end(str data, size_t at) {
    for (const char *quote; (quote = memchr(data.data + at, '"', data.size - at));) {
        const char *escapes = quote;
        while (escapes[-1] == '\\') escapes--;
        at = (size_t)(quote - data.data) + 1;
        if ((quote - escapes) % 2 == 0) return at;
    }
    return 0;
}

size_t json_value_size(str data) {
    size_t at = 0;
    while (at < data.size && is_in_word(data.data[at])) at++;
    if (at) return at;
    for (int64_t depth = 0; at < data.size;) {
        char c = data.data[at++];
        if (c == '"' && !(at = string_end(data, at))) return 0;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth <= 0) return at;
    }
    return 0;
}

static tufa_status *expected(const char *what, str rest) {
    enum { SHOWN = 20 };
    REQUIRE(rest.size, "the JSON ends where %s should be", what);
    rest.size = (size_t)int_min((int64_t)rest.size, SHOWN);
    return status_invalid("this is not JSON: expected %s at `%.*s`", what, STR_ARGS(rest));
}

tufa_status *json_take_value(str *rest, str *out) {
    char first = json_peek(rest);
    if (first != '"' && first != '[' && first != '{' && !is_in_word(first))
        RETURN_MADE(expected("a value", *rest));
    *out = str_slice(*rest, 0, json_value_size(*rest));
    REQUIRE(out->size, "this is not JSON: a %c is never closed", first);
    drop(rest, out->size);
    return NULL;
}

tufa_status *json_take_key(str *rest, str *out) {
    if (json_peek(rest) != '"') RETURN_MADE(expected("a name in double quotes", *rest));
    TRY(json_take_value(rest, out));
    if (json_peek(rest) != ':') return expected("a colon", *rest);
    drop(rest, 1);
    return NULL;
}

/* The code of a \uXXXX at this place, or -1. */
static int32_t escaped_code(str s, size_t at) {
    static const char digits[] = "0123456789abcdef";
    if (s.size - at < 6 || s.data[at] != '\\' || s.data[at + 1] != 'u') return -1;
    int32_t code = 0;
    for (size_t i = at + 2; i < at + 6; i++) {
        const char *digit = s.data[i] >= '0' ? strchr(digits, s.data[i] | 0x20) : NULL;
        if (!digit) return -1;
        code = code << 4 | (int32_t)(digit - digits);
    }
    return code;
}

static tufa_status *take_escape(str s, size_t *at, uint32_t *out) {
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *name = memchr(names, s.data[*at + 1], sizeof names - 1);
    int32_t code = name ? meanings[name - names] : escaped_code(s, *at);
    if (code < 0) RETURN_MADE(expected("an escape", str_slice(s, *at, s.size)));
    *at += name ? 2 : 6;
    int32_t next = escaped_code(s, *at);
    if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10)
        code = ((code - 0xD7C0) << 10) + (next & 0x3FF), *at += 6;
    *out = (uint32_t)code;
    return NULL;
}

tufa_status *json_unquote(str written, mem_arena *arena, str *out) {
    str s = *out = str_slice(written, 1, written.size - 1);
    if (!memchr(s.data, '\\', s.size)) return NULL;
    char *to;
    TRY_NEW(to, arena, s.size);
    *out = (str){to, 0};
    for (size_t at = 0; at < s.size;) {
        if (s.data[at] != '\\') {
            to[out->size++] = s.data[at++];
            continue;
        }
        uint32_t code;
        TRY(take_escape(s, &at, &code));
        out->size += utf8_put(code, to + out->size) ?: utf8_put(UTF8_INVALID, to + out->size);
    }
    return NULL;
}

json_items json_enter(str *rest) {
    json_items items = {json_peek(rest) == '[' ? ']' : '}', false};
    drop(rest, 1);
    return items;
}

tufa_status *json_more(str *rest, json_items *items, bool *more) {
    bool has_comma = items->has_begun && json_peek(rest) == ',';
    if (has_comma) drop(rest, 1);
    *more = json_peek(rest) != items->closer;
    if (!*more) drop(rest, 1);
    else if (items->has_begun && !has_comma) return expected("a comma", *rest);
    items->has_begun = true;
    return NULL;
}
