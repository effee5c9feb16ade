/* The discrete Fourier transform of any length, in n log n time. */
#pragma once

#include "ops/call.h"

typedef struct {
    const op_call *call;
    int64_t length;
    bool is_real;
    /* What fourier_transform replaces: `length` complex numbers. A real signal is that many doubles
     * here, and its spectrum the first length / 2 + 1 bins. */
    double complex *values;

    /* A real signal of even length goes as half as many complex points. */
    int64_t points;
    double complex *real_roots;

    /* A length with a large prime factor goes by Bluestein's convolution, of a greater size. */
    int64_t size;
    double complex *roots, *spare;
    double complex *chirp, *filter; /* NULL unless it does */
} fourier_plan;

/* The length is positive. The plan lasts for the call. */
tufa_status *fourier_plan_new(op_call *call, int64_t length, bool is_real, fourier_plan *out);

/* The inverse divides by the length. */
tufa_status *fourier_transform(const fourier_plan *plan, bool inverse);

static inline int64_t power_of_two_from(int64_t least) {
    int64_t power = 1;
    while (power < least) power *= 2;
    return power;
}
