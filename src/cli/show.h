/* Text for people. Whatever came from a file is escaped, so that it cannot steer a terminal. */
#pragma once

#include "base/text.h"

void show_name(text *out, const char *name);

/* The same for text that may have several lines. */
void show_lines(text *out, const char *lines);

/* "float32[?,3]" */
void show_type(text *out, const tufa_tensor *array);

/* Name, type and values. A large array shows its corners and its extremes. */
tufa_status *show_array(text *out, const tufa_tensor *array);

/* With commas between the thousands. */
void show_count(text *out, int64_t count);
