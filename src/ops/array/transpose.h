#pragma once

#include "tensor/tensor.h"

/* Strides that read a tensor of shape `from` as its transpose. `perm` has passed the shape rule. */
void transpose_strides(const tensor_shape *from, const tensor *perm, int64_t *out);
