/* TensorFlow's dtypes, shapes and tensors, as protobuf holds them. */
#pragma once

#include "tensor/tensor.h"
#include "wire/message.h"

/* A reference's type counts as the type itself. */
tufa_status *wire_dtype(Tf__DataType type, tufa_dtype *out);

/* NULL is a scalar's shape, as an empty message is. Open dimensions become DIM_UNKNOWN. */
tufa_status *wire_shape(const Tf__Shape *shape, tensor_shape *out);

/* A large tensor that is written as a few values is deferred. The caller releases *out. */
tufa_status *wire_tensor(const Tf__Tensor *proto, mem_budget *budget, tensor *out);

/* Makes bools that came straight from a file 0 or 1. */
void wire_normalize_bools(const tensor *t);
