/* Arithmetic on any dtype is done in one of a few wide types, a run of elements at a time. */
#pragma once

#include "ops/call.h"

#ifndef CMPLX /* glibc hides it from clang */
#define CMPLX(real, imag) __builtin_complex((double)(real), (double)(imag))
#endif

typedef enum {
    WIDE_INTS, /* int64_t */
    WIDE_UINTS, /* uint64_t, for bool too */
    WIDE_REALS, /* double */
    WIDE_COMPLEXES, /* double complex */
    WIDE_DIMS, /* int64_t, coded as a dimension; only in shape arithmetic */
} wide_kind;

enum { WIDE_RUN = 256 };

typedef union {
    int64_t ints[WIDE_RUN];
    uint64_t uints[WIDE_RUN];
    double reals[WIDE_RUN];
    double complex complexes[WIDE_RUN];
} wide_run;

wide_kind wide_kind_of(tufa_dtype dtype);

static inline size_t wide_size(wide_kind kind) {
    return kind == WIDE_COMPLEXES ? sizeof(double complex) : sizeof(int64_t);
}

static inline void *wide_at(wide_kind kind, const void *values, int64_t index) {
    return (char *)values + index * (int64_t)wide_size(kind);
}

void wide_load(wide_kind kind, const tensor *t, int64_t first, int64_t count, void *out);
void wide_store(wide_kind kind, const tensor *t, int64_t first, int64_t count, const void *values);

/* Copies the first value over the others. */
void wide_repeat(wide_kind kind, void *values, int64_t count);

/* The nearest value of a dtype, for a step whose rounding decides the result. */
double wide_round(tufa_dtype dtype, double value);
