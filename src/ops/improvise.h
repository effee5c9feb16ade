/* Keeps a rehearsal going past an op that refuses made-up inputs, such as a picture's decoder, so
 * that the plans after it are still reached. See base/rehearsal.h. */
#pragma once

#include "ops/call.h"

/* What an open dimension is taken to be, other than the batch. */
enum { IMPROVISED_DIMENSION = 64 };

/* Zeros or empty strings, with `rows` for an open first dimension. */
tufa_status *improvise_tensor(mem_budget *budget, tufa_dtype dtype, tensor_shape declared,
                              int64_t rows, tensor *out);

/* For a call that failed, and has no outputs: passes the error on, or frees it and makes some. */
tufa_status *improvise_outputs(const op_call *call, tufa_status *error);
