/* A loop, for rules that need one. */
#pragma once

#include "export/lower/build.h"

/* Builds one trip, and changes those of the values that it should. It can see no others. */
typedef void lower_trip(ir_builder *b, const ir_op *op, ir_value *index, ir_value **values);

/* Makes `trips` trips, an int32 scalar, over values that keep their shapes; and then gives each
 * what the last trip left in it. */
void lower_repeat(ir_builder *b, const ir_op *op, ir_value *trips, lower_trip *trip,
                  ir_value **values, int count);

/* For a trip: a row of `x`, and `x` with that row replaced. The rank is known. */
static inline ir_value *lower_row(ir_builder *b, ir_value *x, ir_value *index) {
    return OP(b, gather, x, index, lower_int(b, 0));
}
ir_value *lower_with_row(ir_builder *b, ir_value *x, ir_value *index, ir_value *row);
