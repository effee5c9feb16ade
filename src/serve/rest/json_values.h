/* Values in JSON, as TensorFlow Serving spells them. */
#pragma once

#include "data/json.h"

/* Six digits if those read back as the number, and otherwise all that it can need. It has a point
 * or an exponent, or is a bare NaN, Infinity or -Infinity. */
void json_put_real(text *out, double value, bool is_float);

/* In quotes. */
void json_put_base64(text *out, str bytes);

static inline void json_put_key(text *out, const char *key) {
    json_string(out, str_of(key));
    text_add(out, ": ");
}

static inline void json_put_comma(text *out, bool is_needed) {
    if (is_needed) text_add(out, ", ");
}
