/* Ops that move elements. */
#include "export/lower/build.h"

static const lower_rule rules[] = {
    {&op_reshape, .code = TFLITE_RESHAPE, .as_int32 = 2},
    {&op_transpose, DTYPE(F32), 6, .code = TFLITE_TRANSPOSE, .as_int32 = 2},
    {&op_pad, DTYPE(F32), 5, .code = TFLITE_PAD, .as_int32 = 2},
    {&op_shape, .code = TFLITE_SHAPE},
};

LOWER_FAMILY(array, rules);
