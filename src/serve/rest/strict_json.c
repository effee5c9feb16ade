#include "serve/rest/strict_json.h"

#include "base/limits.h"
#include "data/base64.h"

/* Nothing here looks for the end of the body, since no rule lets the NUL byte after it pass. */
typedef struct {
    const char *at;
    const char *fault; /* what is wrong at that place, or NULL */
    int64_t leaves;
} scanner;

static bool fail(scanner *s, const char *fault) { return s->fault = fault, false; }
static bool is_digit(char c) { return (unsigned)(c - '0') < 10; }

static char peek(scanner *s) {
    while (*s->at == ' ' || *s->at == '\n' || *s->at == '\r' || *s->at == '\t') s->at++;
    return *s->at;
}

static bool take(scanner *s, char wanted) { return peek(s) == wanted && s->at++; }

static bool take_word(scanner *s, const char *word) {
    return !strncmp(s->at, word, strlen(word)) && (s->at += strlen(word));
}

static bool take_digits(scanner *s) {
    const char *start = s->at, *end = start;
    while (is_digit(*end)) end++;
    s->at = end;
    return end > start;
}

static bool scan_word(scanner *s) {
    const bool is_negative = *s->at == '-';
    s->at += is_negative;
    if (!is_digit(*s->at))
        return take_word(s, "NaN") || take_word(s, "Infinity") || take_word(s, "Inf") ||
               (!is_negative &&
                (take_word(s, "true") || take_word(s, "false") || take_word(s, "null"))) ||
               fail(s, "Invalid value.");
    if (*s->at == '0') s->at++;
    else take_digits(s);
    if (*s->at == '.' && (s->at++, !take_digits(s)))
        return fail(s, "Miss fraction part in number.");
    if ((*s->at | 0x20) != 'e') return true;
    s->at += s->at[1] == '+' || s->at[1] == '-' ? 2 : 1;
    return take_digits(s) || fail(s, "Miss exponent in number.");
}

/* The high byte of a \uXXXX, or -1. */
static int unicode_escape(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') return -1;
    int code = 0;
    for (int i = 2; i < 6; i++) {
        if (hex_value(at[i]) < 0) return -1;
        code = code << 4 | hex_value(at[i]);
    }
    return code >> 8;
}

static bool scan_escape(scanner *s) {
    if (s->at[1] && strchr("\"\\/bfnrt", s->at[1])) return s->at += 2;
    const int high = unicode_escape(s->at);
    if (high < 0) return fail(s, "Invalid escape character in string.");
    if (high >> 3 != 0xD8 >> 3) return s->at += 6;
    if (high >> 2 != 0xD8 >> 2 || unicode_escape(s->at + 6) >> 2 != 0xDC >> 2)
        return fail(s, "The surrogate pair in string is invalid.");
    return s->at += 12;
}

static bool scan_string(scanner *s) {
    for (s->at++;;) {
        const char *end = s->at;
        while ((uint8_t)*end >= ' ' && *end != '"' && *end != '\\') end++;
        s->at = end;
        if (*end == '"') return s->at++;
        if (*end != '\\')
            return fail(s, *end ? "Invalid encoding in string."
                                : "Missing a closing quotation mark in string.");
        if (!scan_escape(s)) return false;
    }
}

static bool scan_key(scanner *s) {
    if (peek(s) != '"') return fail(s, "Missing a name for object member.");
    return scan_string(s) &&
           (take(s, ':') || fail(s, "Missing a colon after a name of object member."));
}

static bool scan_close(scanner *s, char closer) {
    return take(s, closer) ||
           fail(s, closer == ']' ? "Missing a comma or ']' after an array element."
                                 : "Missing a comma or '}' after an object member.");
}

static bool scan_value(scanner *s, int depth, int64_t *items) {
    const char first = peek(s), closer = first == '[' ? ']' : '}';
    if (first != '[' && first != '{')
        return s->leaves++, first == '"' ? scan_string(s) : scan_word(s);
    if (depth == LIMIT_NESTING) return fail(s, "Nested too deeply.");
    s->at++;
    if (take(s, closer)) return true;
    do {
        if ((first == '{' && !scan_key(s)) || !scan_value(s, depth + 1, &(int64_t){0}))
            return false;
        ++*items;
    } while (take(s, ','));
    return scan_close(s, closer);
}

static json_span scan_span(scanner *s, int depth) {
    s->leaves = 0, peek(s);
    json_span span = {.start = s->at};
    scan_value(s, depth, &span.items);
    span.end = s->at, span.leaves = s->leaves;
    return span;
}

static tufa_status *scan_members(scanner *s, const char *const *keys, size_t count,
                                 mem_arena *arena, json_span *out) {
    if (take(s, '}')) return NULL;
    do {
        const char *written = s->at;
        str key;
        if (!scan_key(s)) return NULL;
        TRY(json_text(&written, arena, &key));
        const json_span value = scan_span(s, 1);
        for (size_t i = 0; i < count; i++)
            if (!out[i].start && str_is(key, keys[i])) out[i] = value;
    } while (!s->fault && take(s, ','));
    if (!s->fault) scan_close(s, '}');
    return NULL;
}

tufa_status *strict_json_check(str body, const char *const *keys, size_t count, mem_arena *arena,
                               json_span *out) {
    scanner s = {.at = body.size ? body.data : ""};
    memset(out, 0, count * sizeof *out);
    take_word(&s, "\xEF\xBB\xBF");
    REQUIRE(peek(&s), "JSON Parse error: The document is empty");
    const char *start = s.at;
    if (take(&s, '{')) TRY(scan_members(&s, keys, count, arena, out));
    else scan_span(&s, 0);
    REQUIRE(!s.fault, "JSON Parse error: %s at offset: %td", s.fault, s.at - body.data);
    return *start == '{' ? NULL : json_refuse(start, "Is not object");
}

/* ---- JSON that has been checked ---- */

json_span json_skip(const char **at) {
    json_token(at);
    scanner s = {.at = *at};
    const json_span span = scan_span(&s, 0);
    *at = s.at;
    return span;
}

tufa_status *json_text(const char **at, mem_arena *arena, str *out) {
    const char *start = json_skip(at).start;
    return json_unquote((str){start, (size_t)(*at - start)}, arena, out);
}

bool json_is_base64(const char *at) {
    static const char key[] = "\"b64\"";
    if (json_token(&at) != '{' || (json_open(&at), json_token(&at)) != '"' ||
        strncmp(at, key, strlen(key)))
        return false;
    at += strlen(key);
    return json_token(&at) == '"' && (json_skip(&at), !json_has_next(&at));
}

static tufa_status *decode_base64(str digits, mem_arena *arena, str *out) {
    char *kept;
    size_t count = 0;
    TRY_NEW(kept, arena, digits.size);
    /* Many encoders break their lines. */
    for (size_t i = 0; i < digits.size; i++) {
        const char c = kept[count] = digits.data[i];
        count += c != ' ' && (unsigned)(c - '\t') > '\r' - '\t';
    }
    TRY(base64_decode((str){kept, count}, BASE64_STANDARD, kept, out), "Unable to base64 decode");
    return NULL;
}

tufa_status *json_bytes(const char **at, mem_arena *arena, str *out) {
    if (json_token(at) == '"') return json_text(at, arena, out);
    if (!json_is_base64(*at)) return json_refuse(*at, "not formatted correctly for base64 data");
    json_open(at), json_skip(at);
    TRY(json_text(at, arena, out));
    json_has_next(at);
    return decode_base64(*out, arena, out);
}

const char *json_type_name(const char *at) {
    switch (json_token(&at)) {
    case '{': return "Object";
    case '[': return "Array";
    case '"': return "String";
    case 't': return "True";
    case 'f': return "False";
    case 'n': return "Null";
    default: return "Number";
    }
}

tufa_status *json_refuse(const char *at, const char *format, ...) {
    enum { SHOWN = 256 };
    const char *start = json_skip(&at).start;
    text message = {0};
    text_printf(&message, "JSON Value: %.*s%s ", (int)int_min(at - start, SHOWN), start,
                at - start > SHOWN ? "..." : "");
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}
