/* Reading part of a variable. */
#pragma once

#include "ir/attr.h"

/* Of ResourceGather, which expands into ReadVariableOp and GatherV2 along axis `batch_dims`. */
typedef struct {
    tufa_dtype dtype;
    int64_t batch_dims;
} resource_gather_attrs;
