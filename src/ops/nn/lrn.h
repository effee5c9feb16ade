/* The attributes of local response normalization. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t depth_radius;
    float bias, alpha, beta;
} lrn_attrs;
