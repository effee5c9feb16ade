/* TensorFlow's regular expressions are RE2's, and tufa's engine is PCRE2. */
#pragma once

#include "base/text.h"

/* Appends a PCRE2 pattern with the same meaning. What only PCRE2 has, such as backreferences and
 * lookaround, is refused; what neither accepts is left for PCRE2 to refuse. */
tufa_status *re2_translate(str pattern, text *out);
