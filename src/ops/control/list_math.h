/* The arithmetic that the gradients of loops and branches do on lists and optionals, item by item.
 * The operands are variant tensors of one shape, and `out` is being filled. */
#pragma once

#include "ops/call.h"

tufa_status *list_zeros_like(const op_call *call, const tensor *lists, const tensor *out);

/* `out` may be `a`. An item that was never set counts as zeros. */
tufa_status *list_add(const op_call *call, const tensor *a, const tensor *b, const tensor *out);
