#pragma once

#include "base/arena.h"
#include "base/text.h"

enum { UTF8_INVALID = 0xFFFD }; /* the replacement character */
enum { UTF8_MALFORMED = -1 };

/* Decodes the character at *at and steps over it. Malformed bytes are taken as the Unicode standard
 * advises: as many as could have begun a character. */
int32_t utf8_read(str s, size_t *at);

/* The same, but it takes a single malformed byte and gives UTF8_INVALID. */
uint32_t utf8_next(str s, size_t *at);

/* Writes up to four bytes and gives their number, which is 0 if the code is not a character's. */
size_t utf8_put(uint32_t code, char *to);

/* Control characters, those that reorder the text around them, and UTF8_INVALID. */
static inline bool utf8_is_unsafe(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069) || code == UTF8_INVALID;
}

bool utf8_is_valid(str s);

/* Appends the text with UTF8_INVALID for each malformed byte. */
void utf8_append(text *out, str s);

/* Rewrites Windows-1252, and so Latin-1, as UTF-8 in the arena. */
tufa_status *utf8_from_legacy(mem_arena *arena, str *s);
