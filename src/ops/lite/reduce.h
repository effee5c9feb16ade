#pragma once

#include "ops/lite/quant.h"

enum { LITE_MEAN, LITE_SUM, LITE_PRODUCT };

typedef struct {
    int function;
    lite_quant input, output;
    bool keep_dims;
} lite_reduce_attrs;
