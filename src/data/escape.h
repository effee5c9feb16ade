/* Text from a file or a client, made so that it cannot steer a terminal or forge a line. */
#pragma once

#include "base/text.h"

typedef enum {
    ESCAPE_NAME, /* it stays on one line */
    ESCAPE_LINES,
    ESCAPE_QUOTED, /* on one line, and fit to stand between double quotes */
} escape_style;

void escape_text(text *out, str s, escape_style style);
