/* The vocabulary that rules are written in. As with any builder, NULL values pass through. */
#pragma once

#include "export/lower/rules.h"
#include "ops/array/attrs.h"
#include "ops/math/cast.h"

/* OP(b, mul, x, y) gives the first result of op_mul, with its default attributes. */
#define OP(b, name, ...) IR_BUILD(b, &op_##name, NULL, __VA_ARGS__)

/* An int32 scalar and vector. */
static inline ir_value *lower_int(ir_builder *b, int64_t x) {
    return ir_ints(b, TUFA_I32, SHAPE_SCALAR, &x);
}
#define LOWER_INTS(b, ...) \
    ir_ints(b, TUFA_I32, SHAPE(COUNT_OF(((int64_t[]){__VA_ARGS__}))), (int64_t[]){__VA_ARGS__})

/* One dimension, counted from the end if negative, as an int32 scalar. */
ir_value *lower_dim(ir_builder *b, ir_value *x, int axis);

/* The dimensions from `begin` up to `end`, as an int32 vector. */
ir_value *lower_dims(ir_builder *b, ir_value *x, int begin, int end);

/* Reshapes to a list of int32 scalars. */
#define LOWER_RESHAPE(b, x, ...) OP(b, reshape, x, OP(b, pack, __VA_ARGS__))

/* `x`, known to have this type. */
ir_value *lower_alias(ir_builder *b, ir_value *x, const ir_type *type);
