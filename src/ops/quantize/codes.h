/* TF1's eight-bit graphs, where each tensor of codes travels with two scalars: the real numbers
 * that its lowest and highest codes stand for. TensorFlow converts codes in several ways that round
 * differently, and each op here uses the way that it does there. */
#pragma once

#include "ops/ops.h"

#define CODE_BYTES(name) ARG(name, DTYPE(QU8))
#define CODE_SUMS(name) ARG(name, DTYPE(QI32))
#define CODE_RANGE(min, max) ARG(min, DTYPE(F32), ARG_RANK(0)), ARG(max, DTYPE(F32), ARG_RANK(0))

typedef struct {
    float min, max;
    double lowest, highest; /* codes */
} code_range;

code_range code_range_of(tufa_dtype dtype, float min, float max);

/* The range of operand `codes`, which is in operands `min` and `min + 1`. */
code_range code_range_at(const op_call *call, int codes, int min);

/* The shape rule of an op whose codes have the shape of its operand's. */
tufa_status *code_same_shape(const op_types *t);

/* Sets the last two results. */
void code_range_output(const op_call *call, float min, float max);

/* Cuts toward zero. What does not fit becomes the lowest integer, as on x86. */
static inline int64_t code_integer(double x) {
    return x > -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN;
}

/* In double precision. code_nearest may lie outside the range of codes. */
float code_value(code_range r, double code);
double code_nearest(code_range r, float value);
double code_clamp(code_range r, double code);

/* The code in `to` for a code in `from`, in single precision. */
int32_t code_convert(code_range from, code_range to, double code);
