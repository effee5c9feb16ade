#pragma once

#include "ops/lite/quant.h"

enum { LITE_SOFTMAX, LITE_LOG_SOFTMAX, LITE_L2_NORMALIZE };

/* The function and the dtype decide the result's scale and zero point. */
typedef struct {
    int function;
    lite_quant input;
    float beta; /* of LITE_SOFTMAX */
    tufa_dtype dtype; /* of the result */
} lite_normalize_attrs;

/* The steps of an 8-bit softmax. A number's distance from the row's largest gives an exponential in
 * Q0; those are summed in Q12; and each is multiplied by the share that the sum gives. */
enum { LITE_SUM_BITS = 12 };

typedef struct {
    fixed_multiplier multiplier;
    int64_t cutoff; /* a number further than this below the row's largest counts for nothing */
} lite_exponent;

lite_exponent lite_exponent_of(const lite_normalize_attrs *a);
int32_t lite_exponential(const lite_exponent *e, int64_t x);

/* For results of so many bits. The shift may be below -31. */
fixed_multiplier lite_softmax_share(int64_t sum, int bits);
