#pragma once

#include "base/str.h"

enum { UTF8_INVALID = 0xFFFD }; /* the replacement character */
enum { UTF8_MALFORMED = -1 };

/* Decodes the character at *at and steps over it. Malformed bytes are taken as the Unicode standard
 * advises: as many as could have begun a character. */
int32_t utf8_read(str s, size_t *at);

/* The same, but it takes a single malformed byte and gives UTF8_INVALID. */
uint32_t utf8_next(str s, size_t *at);

/* Writes up to four bytes and gives their number, which is 0 if the code is not a character's. */
size_t utf8_put(uint32_t code, char *to);
