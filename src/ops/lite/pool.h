#pragma once

#include "ops/lite/quant.h"
#include "ops/nn/window.h"

enum { LITE_POOL_AVERAGE, LITE_POOL_MAX };

typedef struct {
    window_attrs window;
    int function, activation;
    lite_quant output; /* only the activation needs it: a pool does not rescale */
} lite_pool_attrs;
