/* Amounts of memory, and shares of a whole, as people write them. */
#pragma once

#include "base/str.h"

/* K, M, G and T are powers of 1024, and may be followed by "i", "B" or "iB". */
tufa_status *size_parse(const char *text, int64_t *out);

/* True if it is a number such as "0.02", or "2%". */
bool size_parse_share(const char *text, double *out);

typedef struct {
    char text[32];
} size_text;

size_text size_format(int64_t bytes);

/* "1.5 GiB", valid until the end of the statement. */
#define SIZE_TEXT(bytes) (size_format(bytes).text)
