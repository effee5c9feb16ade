/* The attributes of FusedBatchNorm and its gradient. op_fused_batch_norm is V1 and V2;
 * op_fused_batch_norm_v3 only adds a last, unused result. */
#pragma once

#include "ops/nn/format.h"

typedef struct {
    float epsilon, exponential_avg_factor;
    int data_format;
    bool is_training;
} batch_norm_attrs;

enum { BATCH_NORM_X, BATCH_NORM_SCALE, BATCH_NORM_OFFSET, BATCH_NORM_MEAN, BATCH_NORM_VARIANCE };
