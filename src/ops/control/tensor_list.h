/* What the TensorList ops share. A list is a value: an op that changes one gives a new list, which
 * is the old one changed in place if nothing else refers to that. */
#pragma once

#include "ops/control/list.h"

typedef struct {
    tufa_dtype element_dtype;
    bool resize_if_index_out_of_bounds; /* of SetItem */
    int64_t num_elements; /* of Stack */
    tensor_shape element_shape; /* of Concat */
} list_attrs;

#define LIST_ATTRS(...) \
    OP_ATTRS(list_attrs, OP_ATTR(list_attrs, element_dtype) __VA_OPT__(, ) __VA_ARGS__)
#define LIST_HANDLE(name) ARG(name, DTYPE(VARIANT), ARG_RANK(0))
#define LIST_ITEMS(name, flags) ARG(name, 0, flags, ARG_DTYPE(list_attrs, element_dtype))
#define LIST_SHAPE ARG("element_shape", DTYPES_INDEX)
#define LIST_INT(name, rank) ARG(name, DTYPE(I32), ARG_RANK(rank))

/* An element_shape operand, as far as it is known. In it, -1 stands for an unknown dimension, or as
 * a scalar for an unknown rank. */
tufa_status *list_element_shape(const ir_type *operand, tensor_shape *out);
tufa_status *list_shape_operand(const op_call *call, int index, tensor_shape *out);

/* For gradient rules, which build lists of any element shape: that operand, the attributes for
 * items like `x`, and the shape of its rows. */
#define LIST_ANY_SHAPE INT32(-1)
#define LIST_OF(x) (&(list_attrs){.element_dtype = (x)->type.dtype, .num_elements = -1})
ir_value *list_row_shape(op_grad *g, ir_value *x);
