#pragma once

#include "base/str.h"

enum { UTF8_INVALID = 0xFFFD }; /* the replacement character */

/* Decodes the character at *at and steps over it, or over one byte if it is not valid. */
uint32_t utf8_next(str s, size_t *at);

/* Writes up to four bytes and gives their number, which is 0 if the code is not a character's. */
size_t utf8_put(uint32_t code, char *to);
