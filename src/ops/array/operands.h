/* Reading the small operands that steer an array op. */
#pragma once

#include "ops/call.h"

/* An axis of a tensor of this rank, from an operand of one element, counted from the front. */
tufa_status *operand_axis(const tensor *operand, int rank, int *out);

/* The shape rule of an op whose operand 0 spells out the shape of its result. */
tufa_status *operand_gives_shape(const op_types *types);
