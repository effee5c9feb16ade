#pragma once

#include "ops/lite/quant.h"

/* Of LiteQuantize and LiteDequantize. */
typedef struct {
    attr_floats scales; /* one, or one for each index along `axis` */
    attr_ints zero_points; /* as many */
    int64_t axis;
    tufa_dtype dtype; /* of the result */
} lite_quantize_attrs;
