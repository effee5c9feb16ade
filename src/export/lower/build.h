/* The vocabulary that rules are written in. As with any builder, NULL values pass through. */
#pragma once

#include "export/lower/rules.h"
#include "ops/array/attrs.h"
#include "ops/math/cast.h"

/* OP(b, mul, x, y) gives the first result of op_mul, with its default attributes. */
#define OP(b, name, ...) IR_BUILD(b, &op_##name, NULL, __VA_ARGS__)

/* Any attribute, as in ATTR_OF(op, bool, "keep_dims"). The op must have it. */
#define ATTR_OF(op, type, name) \
    (*(const type *)attr_field(attr_find(&(op)->def->attrs, str_of(name)), (op)->attrs))

static inline int lower_rank(const ir_value *x) { return x ? x->type.shape.rank : 0; }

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

/* The product of those dimensions, as an int32 scalar. The rank is known, and neither is negative.
 */
ir_value *lower_extent(ir_builder *b, ir_value *x, int begin, int end);

/* Counts from 0 up to a scalar. */
ir_value *lower_count(ir_builder *b, ir_value *limit);

/* Joins vectors. */
#define LOWER_JOIN(b, ...) OP(b, concat, __VA_ARGS__, lower_int(b, 0))

/* An op over a list of values: Pack, and Concat along an axis. Concat needs room for one more. */
ir_value *lower_pack(ir_builder *b, ir_value *const *values, int count);
ir_value *lower_join_list(ir_builder *b, ir_value **values, int count, int axis);

/* One element of a vector, as a scalar. */
ir_value *lower_element(ir_builder *b, ir_value *vector, int index);

ir_value *lower_flat(ir_builder *b, ir_value *x);

/* The elements from `begin` up to `end` along an axis, which may be negative. */
ir_value *lower_part(ir_builder *b, ir_value *x, int axis, ir_value *begin, ir_value *end);

/* Pads one axis, counted from the front, with zeros. The rank is known. */
ir_value *lower_pad_axis(ir_builder *b, ir_value *x, int axis, ir_value *before, ir_value *after);

/* For a kernel that takes fewer axes than `x` has: `x` as three, of which `axis` is the second. And
 * the kernel's result `y` in the shape of `x`, with the vector `dims` in place of that axis. */
ir_value *lower_around(ir_builder *b, ir_value *x, int rank, int axis);
ir_value *lower_put_back(ir_builder *b, ir_value *x, int rank, int axis, ir_value *y,
                         ir_value *dims);

ir_value *lower_swap_axes(ir_builder *b, ir_value *x, int rank, int first, int second);

/* Brings the values to the shape that they broadcast to. */
void lower_broadcast(ir_builder *b, ir_value **values, int count);

static inline ir_value *lower_to_int32(ir_builder *b, ir_value *x) {
    return cast_build(b, x, TUFA_I32);
}

ir_value *lower_bitcast(ir_builder *b, ir_value *x, tufa_dtype dtype);

/* Complex, and one of the ops that give a real from it, each with the dtype to suit. */
ir_value *lower_complex(ir_builder *b, ir_value *re, ir_value *im);
ir_value *lower_complex_part(ir_builder *b, const op_def *part, ir_value *z);

/* A copy of the op's operands, to change. */
ir_value **lower_operands(ir_builder *b, const ir_op *op);

/* Gives the results of `built` the dtypes of the op's. */
bool lower_cast_results(ir_builder *b, const ir_op *op, ir_op *built, ir_value **results);

/* The same op over other operands, with its results cast back. */
bool lower_again(ir_builder *b, const ir_op *op, ir_value *const *in, ir_value **results);

/* The built-in op that makes this value, if it has that code. */
const ir_op *lower_made_by(ir_value *x, int code);

/* True if the shape has a rank, a number or a symbol that the value's lacks. */
bool lower_knows_more(const tensor_shape *shape, const ir_value *x);

/* Reshapes to a list of int32 scalars. */
#define LOWER_RESHAPE(b, x, ...) OP(b, reshape, x, OP(b, pack, __VA_ARGS__))

/* `x`, known to have this type. */
ir_value *lower_alias(ir_builder *b, ir_value *x, const ir_type *type);

/* A condition: the result is sure to have the shape of operand 0. */
bool lower_keeps_shape(const ir_op *op);

/* A rule that gives operand 0. */
ir_value *lower_to_operand(ir_builder *b, const ir_op *op);

/* For GatherNd and the ops that scatter by tuples. LiteRT's kernels fail on a bad index. */
bool lower_ignores_bad_indices(const ir_op *op);

/* Reads a constant axis of a known rank, and counts it from the front. */
bool lower_match_axis(const ir_value *value, int rank, int *out);

/* True for a constant, a dimension or what was widened, if int32 is sure to hold it. */
bool lower_fits_int32(ir_value *x);
