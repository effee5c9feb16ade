/* Recognising and building the small patterns that several passes share. */
#pragma once

#include "ops/ops.h"

/* The elements of a value that is constant, perhaps deferred; or NULL. */
static inline const tensor *match_constant(const ir_value *value) {
    return value->type.value ? value->type.value : ir_constant_of(value);
}

/* True for a real constant, at hand, whose every element is this number. */
bool match_splat(const ir_value *value, double number);

/* Reads a real constant of one element. */
bool match_scalar(const ir_value *value, double *out);

/* Reads an integer constant that has exactly `count` elements. */
bool match_ints(const ir_value *value, int64_t count, int64_t *out);

/* True if `shape` is sure to broadcast to `target`, and so to leave it as it is. */
bool match_broadcasts_to(const tensor_shape *shape, const tensor_shape *target);

typedef struct {
    int rank;
    int64_t axes[LIMIT_RANK];
} permutation;

/* The operand of a Transpose that is sure to succeed, or NULL if the value is not such a one's. */
ir_value *match_transpose(const ir_value *value, permutation *out);
ir_value *build_transpose(ir_builder *b, ir_value *x, const permutation *perm);

/* True for an op that only gives a static shape another. */
bool match_static_view(const ir_op *op);

/* To a static shape. Builds nothing if `x` has it already. */
ir_value *build_reshape(ir_builder *b, ir_value *x, const tensor_shape *shape);

/* TensorFlow runs a 1-D convolution as a 2-D one of height one. These two give the sequence that
 * such an image was made from, and the image that such a sequence was made from; or NULL. */
ir_value *match_sequence_as_image(const ir_value *image);
ir_value *match_image_as_sequence(const ir_value *sequence);

/* True for a Gather of whole rows. */
bool match_lookup(const ir_op *op);

/* An op like this one, with other attributes and another operand 0. */
ir_value *build_like(ir_builder *b, const ir_op *op, const void *attrs, ir_value *first);
