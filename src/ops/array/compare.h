/* Comparing two elements of one dtype: a real number, a bool or a string. */
#pragma once

#include "tensor/element.h"

/* False if either is NaN. */
static inline bool element_less(const tensor *a, int64_t i, const tensor *b, int64_t j) {
    if (a->dtype == TUFA_STRING) return str_compare(((str *)a->data)[i], ((str *)b->data)[j]) < 0;
    if (dtype_in(a->dtype, DTYPES_FLOAT)) return tensor_real(a, i) < tensor_real(b, j);
    if (a->dtype == TUFA_U64) return (uint64_t)tensor_int(a, i) < (uint64_t)tensor_int(b, j);
    return tensor_int(a, i) < tensor_int(b, j);
}

static inline bool element_equal(const tensor *a, int64_t i, const tensor *b, int64_t j) {
    if (a->dtype == TUFA_STRING) return str_equal(((str *)a->data)[i], ((str *)b->data)[j]);
    if (dtype_in(a->dtype, DTYPES_FLOAT)) return tensor_real(a, i) == tensor_real(b, j);
    return tensor_int(a, i) == tensor_int(b, j);
}

#define DTYPES_COMPARABLE (DTYPES_REAL | DTYPE(BOOL) | DTYPE(STRING))
