/* Writing JSON. */
#pragma once

#include "base/text.h"

/* A JSON string in printable ASCII. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_string(text *out, str s);
