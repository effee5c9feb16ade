#pragma once

#include "ops/lite/quant.h"

enum {
    /* Three ways to give the same real number another scale, each with its own rounding. */
    LITE_REQUANTIZE,
    LITE_CLAMP,
    LITE_RESCALE_IN_FLOAT,
    /* int32 in units of 1/256, so that tensors with different scales can be compared. */
    LITE_COMPARABLE,
    LITE_ABS,
    LITE_LEAKY_RELU,
    LITE_HARD_SWISH,
    LITE_RSQRT,
    LITE_LOGISTIC,
    LITE_TANH,
    LITE_ELU,
    LITE_GELU,
    LITE_GELU_TANH,
    LITE_EXP,
    LITE_LOG,
};

typedef struct {
    int function, activation;
    lite_quant input, output;
    float alpha; /* of LITE_LEAKY_RELU */
    tufa_dtype dtype; /* of the result */
} lite_unary_attrs;
