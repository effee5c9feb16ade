/* What the Lite ops share. A quantized tensor is plain int8, uint8 or int16 in the IR, and each op
 * that computes on it carries its scale and zero point: real = scale * (q - zero_point). */
#pragma once

#include "ops/call.h"
#include "ops/lite/fixed_point.h"

#define DTYPES_BYTE (DTYPE(I8) | DTYPE(U8))
#define DTYPES_LITE (DTYPES_BYTE | DTYPE(I16))

typedef struct {
    float scale;
    int64_t zero_point;
} lite_quant;

/* The attributes NAME_scale and NAME_zero_point, for a lite_quant field. */
#define LITE_QUANT_ATTRS(type, field)                                                      \
    {#field "_scale", ATTR_FLOAT, offsetof(type, field.scale), &(const float){1}, NULL}, { \
#field "_zero_point", ATTR_INT, offsetof(type, field.zero_point),                  \
            &(const int64_t){0 }, NULL                                                     \
    }

/* The first four have the numbers that .tflite files give them. */
enum { LITE_NO_ACTIVATION, LITE_RELU, LITE_RELU_N1_TO_1, LITE_RELU6, LITE_RELU_0_TO_1 };
#define LITE_ACTIVATION_ATTR(type) \
    OP_ENUM(type, activation, "NONE RELU RELU_N1_TO_1 RELU6 RELU_0_TO_1", LITE_NO_ACTIVATION)

typedef struct {
    float low, high;
} lite_bounds;

/* What an activation clamps real numbers to. */
lite_bounds lite_activation_bounds(int activation);

typedef struct {
    int64_t low, high;
} lite_range;

lite_range lite_dtype_range(tufa_dtype dtype);

/* What an activation clamps quantized numbers to. */
lite_range lite_activation_range(int activation, tufa_dtype dtype, lite_quant quant);

static inline int64_t lite_clamp(int64_t x, lite_range range) {
    return int_clamp(x, range.low, range.high);
}

/* The nearest int32, with ties away from zero. It saturates, and NaN gives the lowest. */
static inline int64_t lite_round(float x) {
    if (!(x > -0x1p31f)) return INT32_MIN;
    return x < 0x1p31f ? (int64_t)((double)x + (x < 0 ? -0.5 : 0.5)) : INT32_MAX;
}

/* True if the scale is close enough to 2^exponent for LiteRT to take it as that. */
bool lite_is_power_of_two(float scale, int *exponent);

/* The scale must be positive. The zero point must fit the dtype, and be 0 for int16. */
tufa_status *lite_check_quant(const char *name, tufa_dtype dtype, lite_quant quant);

/* For an op with one quantized operand and one quantized result. */
tufa_status *lite_check_ends(const op_types *t, lite_quant input, lite_quant output);

/* Kernels widen this many elements at a time. */
enum { LITE_RUN = 256 };

enum { LITE_BYTE_VALUES = 256 };
