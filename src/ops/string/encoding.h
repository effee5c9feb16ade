/* Reading and writing characters in the Unicode encodings, ASCII and Latin-1. */
#pragma once

#include "base/text.h"

enum { CHAR_MALFORMED = -1, CHAR_REPLACEMENT = 0xfffd, CHAR_LAST = 0x10ffff };

typedef struct {
    int unit; /* in bytes */
    int32_t last; /* if not 0, each byte up to this one is a character and the rest are malformed */
    bool little_endian;
    bool marked; /* a byte order mark may come first */
} char_encoding;

#define ENCODING_UTF8 ((char_encoding){.unit = 1})

/* Case and punctuation in the name play no part. */
tufa_status *encoding_named(str name, char_encoding *out);

/* Takes a byte order mark off the front of *rest, and gives the encoding of what follows. */
char_encoding encoding_begin(char_encoding encoding, str *rest);

/* Takes one character off the front of *rest, which is not empty. Malformed bytes are taken as the
 * Unicode standard advises: as many as could have begun a character. */
int32_t encoding_read(char_encoding encoding, str *rest);

/* In UTF-8, UTF-16BE or UTF-32BE, by the size of their unit. */
void encoding_write(int unit, int32_t character, text *out);

static inline bool char_is_surrogate(int32_t c) { return c >= 0xd800 && c <= 0xdfff; }
