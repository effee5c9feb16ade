#pragma once

#include "base/str.h"

typedef enum { BASE64_STANDARD, BASE64_URL_SAFE } base64_alphabet;

static inline size_t base64_size(size_t bytes, bool is_padded) {
    return is_padded ? (bytes + 2) / 3 * 4 : (4 * bytes + 2) / 3;
}

/* Writes base64_size digits. */
void base64_encode(str bytes, base64_alphabet alphabet, bool is_padded, char *to);

/* Padding is optional. `to` has room for three quarters of the digits, and may be where they are.
 * The error says what the text is or has. */
tufa_status *base64_decode(str digits, base64_alphabet alphabet, char *to, str *out);
