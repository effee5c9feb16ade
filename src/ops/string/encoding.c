#include "ops/string/encoding.h"

#include "data/utf8.h"

tufa_status *encoding_named(str name, char_encoding *out) {
    static const struct {
        const char *names;
        char_encoding encoding;
    } known[] = {
        {"utf8", {.unit = 1}},
        {"utf16", {.unit = 2, .marked = true}},
        {"utf16be", {.unit = 2}},
        {"utf16le", {.unit = 2, .little_endian = true}},
        {"utf32", {.unit = 4, .marked = true}},
        {"utf32be", {.unit = 4}},
        {"utf32le", {.unit = 4, .little_endian = true}},
        {"ascii usascii", {.unit = 1, .last = 0x7f}},
        {"latin1 iso88591", {.unit = 1, .last = 0xff}},
    };
    char plain[16];
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < sizeof plain; i++)
        if (!strchr("-_ ", name.data[i])) plain[size++] = (char)(name.data[i] | ('a' - 'A'));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (str_find_word(known[i].names, (str){plain, size}) < 0) continue;
        *out = known[i].encoding;
        return NULL;
    }
    return status_unimplemented(
        "the encoding \"%.*s\" is not one of UTF-8, UTF-16, UTF-32, ASCII and Latin-1",
        STR_ARGS(name));
}

/* The unit at the front, or CHAR_MALFORMED if it is cut short or too large. */
static int32_t peek(char_encoding encoding, str s) {
    if (s.size < (size_t)encoding.unit) return CHAR_MALFORMED;
    uint32_t unit = 0;
    for (int i = 0; i < encoding.unit; i++)
        unit = unit << 8 | (uint8_t)s.data[encoding.little_endian ? encoding.unit - 1 - i : i];
    return unit <= CHAR_LAST ? (int32_t)unit : CHAR_MALFORMED;
}

static int32_t take(char_encoding encoding, str *rest) {
    int32_t unit = peek(encoding, *rest);
    *rest = str_slice(*rest, (size_t)int_min(encoding.unit, (int64_t)rest->size), rest->size);
    return unit;
}

char_encoding encoding_begin(char_encoding encoding, str *rest) {
    enum { MARK = 0xfeff };
    if (!encoding.marked) return encoding;
    encoding.little_endian = true;
    encoding.little_endian = peek(encoding, *rest) == MARK;
    if (peek(encoding, *rest) == MARK) take(encoding, rest);
    return encoding;
}

static int32_t take_utf8(str *rest) {
    size_t size = 0;
    int32_t character = utf8_read(*rest, &size);
    *rest = str_slice(*rest, size, rest->size);
    return character == UTF8_MALFORMED ? CHAR_MALFORMED : character;
}

static int32_t finish_utf16(char_encoding encoding, int32_t lead, str *rest) {
    if (lead >= 0xdc00) return CHAR_MALFORMED;
    int32_t trail = peek(encoding, *rest);
    if (trail == CHAR_MALFORMED) return take(encoding, rest);
    if (trail < 0xdc00 || trail > 0xdfff) return CHAR_MALFORMED;
    return 0x10000 + ((lead & 0x3ff) << 10 | (take(encoding, rest) & 0x3ff));
}

int32_t encoding_read(char_encoding encoding, str *rest) {
    if (encoding.unit == 1 && !encoding.last) return take_utf8(rest);
    int32_t first = take(encoding, rest);
    if (encoding.last) return first <= encoding.last ? first : CHAR_MALFORMED;
    if (!char_is_surrogate(first)) return first;
    return encoding.unit == 2 ? finish_utf16(encoding, first, rest) : CHAR_MALFORMED;
}

void encoding_write(int unit, int32_t character, text *out) {
    char bytes[4];
    if (unit == 1 && char_is_surrogate(character)) character = CHAR_REPLACEMENT;
    if (unit == 1) {
        text_append(out, bytes, utf8_put((uint32_t)character, bytes));
        return;
    }
    if (unit == 2 && character > 0xffff) {
        encoding_write(unit, 0xd800 + ((character - 0x10000) >> 10), out);
        character = 0xdc00 + (character & 0x3ff);
    }
    for (int i = 0; i < unit; i++) bytes[i] = (char)(character >> 8 * (unit - 1 - i));
    text_append(out, bytes, (size_t)unit);
}
