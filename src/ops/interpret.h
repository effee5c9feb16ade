/* The reference interpreter: shape rule, then reference kernel, one op after another. */
#pragma once

#include "ops/call.h"

/* Runs one op. `in` stays the caller's to release, though the kernel may have moved from it. On
 * success the caller owns `out`; on failure it holds nothing. */
tufa_status *op_run(op_env *env, const ir_op *op, tensor *in, tensor *out);

/* Runs a numbered block. It consumes `args`, whatever happens; `results` are as `out` above, and
 * may be deferred, or borrowed if an argument was. */
tufa_status *op_run_block(op_env *env, const ir_block *block, tensor *args, tensor *results);

void op_release_all(tensor *tensors, int count);
