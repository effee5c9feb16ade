#pragma once

#include "ops/lite/quant.h"

enum { LITE_MEAN, LITE_SUM, LITE_PRODUCT };

typedef struct {
    int function;
    lite_quant input, output;
    bool keep_dims;
} lite_reduce_attrs;

/* Sets a bit for each axis. An axis may be named twice. */
tufa_status *lite_reduce_axes(const tensor *axes, int rank, unsigned *out);

/* For `count` terms. */
fixed_multiplier lite_reduce_multiplier(const lite_reduce_attrs *a, int64_t count);
