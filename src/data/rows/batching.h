/* The question whether a model's rows may be run in batches, and its answer. */
#pragma once

#include "tensor/shape.h"

typedef struct {
    tensor_shape shape; /* as it will be fed; DIM_UNKNOWN where rows of one batch agree */
    bool has_rows; /* along its first axis; or else it is the same for every batch */
} batching_input;

typedef struct {
    const char *obstacle; /* NULL if the rows are independent */
    bool has_state; /* even whole batches must run in their order */
    bool *is_shared; /* for each result: it has no rows, and is the same for every batch */
    int64_t row_bytes; /* about what each row adds to the largest tensor */
} batching_verdict;
