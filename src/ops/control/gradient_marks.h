/* Ops that only tell the gradient pass something, and that it removes. Each passes on its first
 * operands.
 *
 *   _Watch           a value whose gradient is asked for, which no pass may fold or copy
 *   _NoGradient      an op's results, then its operands: no gradient may go from those to these
 *   _CustomGradient  an op's operands, then what its gradient function captures. That function is
 *                    the region, and takes the results' gradients and then the captures */
#pragma once

#include "ops/call.h"

typedef struct {
    int64_t passed;
    str reason; /* of _NoGradient */
    attr_ints receivers; /* of _CustomGradient: the operand that each result of the region is for */
} mark_attrs;
