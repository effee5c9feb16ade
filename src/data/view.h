/* tufa.h's arrays as tensors, so that the functions on tensors serve them too. */
#pragma once

#include "tensor/tensor.h"

static inline tufa_status *view_as_tensor(const tufa_tensor *array, tensor *out) {
    tensor_shape shape;
    TRY(shape_from_dims(array->shape, array->rank, &shape));
    *out = tensor_borrow(array->dtype, shape, array->data);
    return NULL;
}
