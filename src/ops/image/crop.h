/* The attributes of CropAndResize. */
#pragma once

#include "tensor/dtype.h"

enum { CROP_BILINEAR, CROP_NEAREST };

typedef struct {
    int method;
    float extrapolation_value;
    tufa_dtype T; /* of the gradient */
} crop_attrs;
