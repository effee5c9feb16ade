#pragma once

#include "ops/ops.h"

typedef struct {
    tufa_dtype DstT;
    bool Truncate; /* floats are narrowed toward zero, not to the nearest */
} cast_attrs;

/* Builds nothing if `x` has that dtype already. */
ir_value *cast_build(ir_builder *b, ir_value *x, tufa_dtype dtype);

/* True if the cast keeps every value, and stays among the integers or among the floats. */
bool cast_widens(tufa_dtype from, tufa_dtype to);
