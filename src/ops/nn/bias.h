/* The attributes of BiasAdd and BiasAddGrad. */
#pragma once

#include "ops/nn/format.h"

typedef struct {
    int data_format;
} bias_attrs;
