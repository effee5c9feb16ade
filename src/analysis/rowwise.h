/* Whether a function's rows are independent: whether running some rows gives them the results that
 * they would have had in any larger batch. The answer errs only towards no. */
#pragma once

#include "data/rows/batching.h"
#include "ir/ir.h"

/* It spoils the function. Rows of a known number stand for a fixed batch, and then the answer tells
 * whether a short batch may be padded. */
tufa_status *rowwise_analyse(ir_func *func, const batching_input *inputs, mem_arena *arena,
                             batching_verdict *out);
