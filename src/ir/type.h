/* What is known about a value before it is computed. */
#pragma once

#include "tensor/tensor.h"

enum { IR_MAX_CONTENTS = 2 * LIMIT_RANK }; /* the paddings of a Pad are the longest that matter */

typedef struct {
    tufa_dtype dtype; /* TUFA_NO_DTYPE after an unsupported op */
    tensor_shape shape;
    const tensor *value; /* the elements, if they are known and at hand; else NULL */
    const int64_t *contents; /* or, of a short integer tensor, each coded as a dimension */
} ir_type;

static inline ir_type ir_type_of_tensor(const tensor *t) {
    return (ir_type){.dtype = t->dtype, .shape = t->shape, .value = t->data ? t : NULL};
}

/* The type without any knowledge of elements. */
static inline ir_type ir_type_plain(const ir_type *type) {
    return (ir_type){.dtype = type->dtype, .shape = type->shape};
}

/* One element of an integer value, coded as a dimension: a number, a symbol or DIM_UNKNOWN.
 * Known elements below the range of that coding are clamped into it. */
int64_t ir_type_element(const ir_type *type, int64_t index);

/* A vector of integers as a shape, as far as it is known. Its numbers are not checked. */
tufa_status *ir_type_as_shape(const ir_type *type, tensor_shape *out);
