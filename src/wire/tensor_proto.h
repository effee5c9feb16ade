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

/* The other way. Dimensions below zero are open, and so is a rank. */
tufa_status *wire_shape_proto(const int64_t *dims, int rank, mem_arena *arena, Tf__Shape **out);

/* It borrows the elements, which must not be deferred. */
tufa_status *wire_tensor_proto(const tensor *t, mem_arena *arena, Tf__Tensor **out);

/* Makes bools that came straight from a file 0 or 1. */
void wire_normalize_bools(const tensor *t);
