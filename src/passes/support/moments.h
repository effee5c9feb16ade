/* Recognising the mean and deviation of each row of a tensor, on static shapes. */
#pragma once

#include "ops/nn/normalize.h"
#include "passes/support/match.h"

/* A row is the last `length` elements of `x`, whatever its shape. */
typedef struct {
    ir_value *x; /* before any reshapes */
    int64_t rows, length;
    normalize_attrs attrs;
} row_moments;

/* The value that this one is under another shape, or itself. */
ir_value *moments_unviewed(ir_value *value);

/* True if the value is each row's variance or mean square, plus a constant. */
bool moments_match(ir_value *value, row_moments *out);

bool moments_is_mean(const row_moments *m, ir_value *value);

/* True if an op has one result for each row or for each element, and its operand, which has one or
 * the other too, broadcasts along rows and not across them. */
bool moments_line_up(const row_moments *m, const ir_op *op, const ir_value *operand);
