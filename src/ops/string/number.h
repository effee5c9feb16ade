/* Reading text as TensorFlow reads numbers. */
#pragma once

#include "tensor/tensor.h"

/* Sets one element from its text, which for a number may have white space around it. A string is
 * borrowed as it is. */
tufa_status *number_parse_element(str s, const tensor *into, int64_t index);
