#pragma once

#include "ops/lite/quant.h"

enum { LITE_SOFTMAX, LITE_LOG_SOFTMAX, LITE_L2_NORMALIZE };

/* The function and the dtype decide the result's scale and zero point. */
typedef struct {
    int function;
    lite_quant input;
    float beta; /* of LITE_SOFTMAX */
    tufa_dtype dtype; /* of the result */
} lite_normalize_attrs;
