/* The two forms in which `tufa inspect` prints what it found. */
#pragma once

#include "api/tooling.h"

void summary_as_text(const tooling_summary *summary, text *out);
void summary_as_json(const tooling_summary *summary, text *out);
