/* Turning what a user gives into the dtype that a model takes, refusing any loss but rounding. */
#pragma once

#include "tensor/tensor.h"

/* Checks a caller's array, and borrows it. */
tufa_status *tensor_of_view(const tufa_tensor *given, tensor *out);

/* Floats go to the nearest. Overflow, an integer out of range and a fraction where an integer is
 * needed are refused, naming the element. The caller releases *out. */
tufa_status *tensor_convert(mem_budget *budget, const tensor *from, tufa_dtype dtype, tensor *out);

/* A scalar from "true", "0.5" or any string; a vector from numbers between commas or brackets. */
tufa_status *tensor_from_text(str written, tufa_dtype dtype, tensor *out);

/* Changes the byte order of each `word` bytes among `size`. */
void tensor_swap_bytes(void *data, size_t size, size_t word);
