/* How far one output is from another. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

/* Summed over runs. `difference d = {0}` has seen nothing. */
typedef struct {
    int64_t count, unequal;
    double worst, largest; /* of the differences, and of the expected values' finite magnitudes */
    double squares, expected_squares;
    bool is_misshapen;
    tensor_shape shape, expected_shape; /* the first pair that differed */
} difference;

/* NaN equals NaN, and an infinity the largest finite float, at which LiteRT's kernels stop. Strings
 * are equal or differ by one. */
void difference_add(difference *d, const tensor *actual, const tensor *expected);

/* The worst difference as a share of the largest value; and the same of the root mean squares. */
double difference_worst_share(const difference *d);
double difference_rms_share(const difference *d);

/* "equal", or the figures. */
void difference_describe(const difference *d, text *out);

/* An output may be off by the amount, plus the share of its largest value. */
typedef struct {
    double amount, share;
} difference_tolerance;

/* What rounding explains, which is nothing unless the dtype is inexact. */
difference_tolerance difference_tolerance_of(tufa_dtype dtype);
bool difference_is_within(const difference *d, difference_tolerance allowed);
