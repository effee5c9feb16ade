/* What image ops share. They compute in float32, step for step as TensorFlow does, because the
 * rounding of a coordinate decides which pixel is read. */
#pragma once

#include "ops/call.h"

enum { IMAGE_BATCH, IMAGE_HEIGHT, IMAGE_WIDTH, IMAGE_CHANNELS };

#define PIXELS_IMAGES(name) ARG(name, DTYPES_REAL, ARG_T | ARG_RANK(4))
#define PIXELS_SIZE(name) ARG(name, DTYPE(I32), ARG_PARTIAL | ARG_RANK(1))

/* Operand `index` as floats, which last as long as the call. */
tufa_status *pixels_load(op_call *call, int index, const float **out);

/* Zeroed floats that last as long as the call. */
tufa_status *pixels_new(op_call *call, const tensor_shape *shape, float **out);

/* For shape rules: result 0 is operand 0 with the positive height and width in operand `index`. */
tufa_status *pixels_resized_shape(const op_types *t, int index);
