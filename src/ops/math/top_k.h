#pragma once

#include "ops/ops.h"

/* Results are always sorted, with the first of equals first, so `sorted` is not held. */
typedef struct {
    tufa_dtype index_type;
} top_k_attrs;
