/* An Einsum equation, resolved against the shapes of its operands. */
#pragma once

#include "ops/ops.h"

typedef struct {
    str equation;
} einsum_attrs;

/* Labels are small numbers. Each axis that an ellipsis stands for has one too. */
enum { EINSUM_LABELS = 3 * LIMIT_RANK };
typedef uint32_t einsum_labels; /* a set */

/* The labels of a tensor's axes. */
typedef struct {
    int rank;
    int labels[LIMIT_RANK];
} einsum_term;

typedef struct {
    int operand_count;
    einsum_term in[2], out;
    int64_t sizes[EINSUM_LABELS]; /* an axis under an ellipsis may also be 1, and broadcasts */

    /* Every label plays one part. With one operand, all are `free` or `summed`. */
    einsum_labels batch; /* in both operands and the result */
    einsum_labels contracted; /* in both operands only */
    einsum_labels free[2]; /* in one operand and the result */
    einsum_labels summed[2]; /* in one operand only */
} einsum_spec;

/* Both ranks are known. */
tufa_status *einsum_resolve(const einsum_attrs *attrs, const ir_type *operands, int count,
                            einsum_spec *out);

static inline bool einsum_has(einsum_labels set, int label) { return set >> label & 1; }
einsum_labels einsum_labels_of(const einsum_term *term);

/* Appends those of `labels` that `order` has, once each and in its order. The result must fit. */
void einsum_append(einsum_term *term, const einsum_term *order, einsum_labels labels);

tensor_shape einsum_shape(const einsum_spec *spec, const einsum_term *term);

/* The product of the sizes, by dim_mul. */
int64_t einsum_extent(const einsum_spec *spec, einsum_labels labels);

void einsum_grad(op_grad *g);
