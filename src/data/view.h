/* tufa.h's arrays as tensors, so that the functions on tensors serve them too. */
#pragma once

#include "tensor/tensor.h"

static inline tufa_status *view_as_tensor(const tufa_tensor *array, tensor *out) {
    tensor_shape shape;
    TRY(shape_from_dims(array->shape, array->rank, &shape));
    *out = tensor_borrow(array->dtype, shape, array->data);
    return NULL;
}

/* For one that is known to be sound, such as a run's output. */
static inline tensor view_borrow(const tufa_tensor *array) {
    tensor_shape shape = {.rank = array->rank};
    mem_copy(shape.dims, array->shape, (size_t)array->rank * sizeof(int64_t));
    return tensor_borrow(array->dtype, shape, array->data);
}
