/* Element types, and sets of them. */
#pragma once

#include "base/str.h"

enum { DTYPE_COUNT = TUFA_U64 + 1 };

typedef uint32_t dtype_set;

#define DTYPE(name) ((dtype_set)1 << TUFA_##name)
#define DTYPES_FLOAT (DTYPE(F16) | DTYPE(BF16) | DTYPE(F32) | DTYPE(F64))
#define DTYPES_COMPLEX (DTYPE(C64) | DTYPE(C128))
#define DTYPES_SIGNED (DTYPE(I8) | DTYPE(I16) | DTYPE(I32) | DTYPE(I64))
#define DTYPES_UNSIGNED (DTYPE(U8) | DTYPE(U16) | DTYPE(U32) | DTYPE(U64))
#define DTYPES_QUANTIZED (DTYPE(QI8) | DTYPE(QU8) | DTYPE(QI16) | DTYPE(QU16) | DTYPE(QI32))
#define DTYPES_INDEX (DTYPE(I32) | DTYPE(I64))
#define DTYPES_INTEGER (DTYPES_SIGNED | DTYPES_UNSIGNED)
#define DTYPES_INEXACT (DTYPES_FLOAT | DTYPES_COMPLEX)
#define DTYPES_REAL (DTYPES_FLOAT | DTYPES_INTEGER)
#define DTYPES_NUMBER (DTYPES_REAL | DTYPES_COMPLEX)
#define DTYPES_OBJECT (DTYPE(RESOURCE) | DTYPE(VARIANT))
/* Types whose elements are just their bytes, and point at nothing. */
#define DTYPES_PLAIN (DTYPES_NUMBER | DTYPES_QUANTIZED | DTYPE(BOOL))
#define DTYPES_ANY (DTYPES_PLAIN | DTYPE(STRING) | DTYPES_OBJECT)

static inline bool dtype_in(tufa_dtype dtype, dtype_set set) {
    return (unsigned)dtype < DTYPE_COUNT && (set >> dtype & 1);
}

/* Bytes per element; 0 for a type that tufa does not know. */
size_t dtype_size(tufa_dtype dtype);

/* "float32", as users know it, and "f32", as the IR spells it. */
static inline const char *dtype_name(tufa_dtype dtype) { return tufa_dtype_name(dtype); }
const char *dtype_short_name(tufa_dtype dtype);

/* From either name; TUFA_NO_DTYPE if there is none. */
tufa_dtype dtype_from_name(str name);
