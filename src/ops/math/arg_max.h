#pragma once

#include "ops/ops.h"

/* Of ArgMax and ArgMin. */
typedef struct {
    tufa_dtype output_type;
} arg_max_attrs;
