/* TensorFlow's dtypes, shapes and tensors, as protobuf holds them. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"
#include "wire/message.h"

enum { WIRE_TENSOR_DTYPE = 1, WIRE_TENSOR_SHAPE = 2, WIRE_TENSOR_CONTENT = 4 };

/* The number of the list that holds a dtype's values. For these, a packed one is just their bytes.
 */
uint32_t wire_list_of(tufa_dtype dtype);
#define DTYPES_LISTED_AS_BYTES (DTYPE(F32) | DTYPE(F64) | DTYPES_COMPLEX)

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

/* Appends a TensorProto's fields, with the elements in tensor_content or else in the dtype's list.
 */
void wire_put_tensor(text *out, const tensor *t, bool as_content);
void wire_put_shape(text *out, const tensor_shape *shape);

/* Makes bools that came straight from a file 0 or 1. */
void wire_normalize_bools(const tensor *t);
