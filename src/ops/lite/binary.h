#pragma once

#include "ops/lite/quant.h"

enum { LITE_ADD, LITE_SUB, LITE_SQUARED_DIFFERENCE, LITE_MUL, LITE_DIV, LITE_PRELU };

typedef struct {
    int function, activation;
    lite_quant x, y, output;
    /* Of an int16 sum or difference whose scales are powers of two: round each operand to the
     * output's scale, instead of rounding the result. */
    bool by_shifts;
} lite_binary_attrs;

typedef struct {
    int32_t gain; /* both operands of a sum gain precision before they meet on one scale */
    fixed_multiplier x, y, output;
} lite_multipliers;

lite_multipliers lite_binary_multipliers(const lite_binary_attrs *a, tufa_dtype dtype);
