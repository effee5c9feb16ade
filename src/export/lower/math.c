/* Arithmetic and reductions. */
#include "export/lower/build.h"

#define ARITHMETIC (DTYPE(F32) | DTYPES_INDEX)

static const lower_rule rules[] = {
    {&op_add, ARITHMETIC, 6, .code = TFLITE_ADD},
    {&op_sub, ARITHMETIC, 6, .code = TFLITE_SUB},
    {&op_mul, ARITHMETIC, 6, .code = TFLITE_MUL},
    {&op_less, ARITHMETIC, 4, .code = TFLITE_LESS},
    {&op_logical_and, 0, 4, .code = TFLITE_LOGICAL_AND},
    {&op_relu, DTYPE(F32), .code = TFLITE_RELU},
    {&op_relu6, DTYPE(F32), .code = TFLITE_RELU6},
    {&op_sigmoid, DTYPE(F32), .code = TFLITE_LOGISTIC},
    {&op_tanh, DTYPE(F32), .code = TFLITE_TANH},
    {&op_mean, DTYPE(F32), .code = TFLITE_MEAN, .as_int32 = 2},
};

LOWER_FAMILY(math, rules);
