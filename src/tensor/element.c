#include "tensor/element.h"

#include <math.h>

#include "tensor/half.h"

/* clang-format off */
#define EACH_INTEGER(CASE)                                                         \
    CASE(TUFA_I8, int8_t) CASE(TUFA_I16, int16_t) CASE(TUFA_I32, int32_t)          \
    CASE(TUFA_I64, int64_t) CASE(TUFA_U8, uint8_t) CASE(TUFA_U16, uint16_t)        \
    CASE(TUFA_U32, uint32_t) CASE(TUFA_U64, uint64_t) CASE(TUFA_QI8, int8_t)       \
    CASE(TUFA_QU8, uint8_t) CASE(TUFA_QI16, int16_t) CASE(TUFA_QU16, uint16_t)     \
    CASE(TUFA_QI32, int32_t)
#define EACH_NATIVE_FLOAT(CASE)                                                    \
    CASE(TUFA_F32, float) CASE(TUFA_F64, double)                                   \
    CASE(TUFA_C64, float complex) CASE(TUFA_C128, double complex)
/* clang-format on */

#define LOAD_WITH(dtype, type, convert)                                                           \
    case dtype:                                                                                   \
        for (int64_t i = 0; i < count; i++) out[i] = convert(((const type *)t->data)[first + i]); \
        return;
#define STORE_WITH(dtype, type, convert)                                                       \
    case dtype:                                                                                \
        for (int64_t i = 0; i < count; i++) ((type *)t->data)[first + i] = convert(values[i]); \
        return;
#define LOAD(dtype, type) LOAD_WITH(dtype, type, (__typeof__(*out)))
#define STORE(dtype, type) STORE_WITH(dtype, type, (type))

/* What does not fit, NaN included, gives the lowest value of the register that x86 would use. */
static inline int64_t truncate_to(tufa_dtype dtype, double value) {
    if (dtype == TUFA_U64 && value >= 0x1p63) return value < 0x1p64 ? (int64_t)(uint64_t)value : 0;
    if (dtype_in(dtype, DTYPE(I64) | DTYPE(U64) | DTYPE(U32)))
        return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
    return fabs(value) < 0x1p31 ? (int64_t)value : INT32_MIN;
}

ALWAYS_INLINE void load_reals(const tensor *t, int64_t first, int64_t count, double *out) {
    switch (t->dtype) {
        EACH_NATIVE_FLOAT(LOAD)
        EACH_INTEGER(LOAD)
        LOAD_WITH(TUFA_BOOL, uint8_t, !!)
        LOAD_WITH(TUFA_F16, uint16_t, half_to_float)
        LOAD_WITH(TUFA_BF16, uint16_t, bfloat_to_float)
    default: memset(out, 0, (size_t)count * sizeof *out);
    }
}

ALWAYS_INLINE void load_ints(const tensor *t, int64_t first, int64_t count, int64_t *out) {
    switch (t->dtype) {
        EACH_INTEGER(LOAD)
        LOAD_WITH(TUFA_BOOL, uint8_t, !!)
    default:
        for (int64_t i = 0; i < count; i++)
            out[i] = truncate_to(TUFA_I64, tensor_real(t, first + i));
    }
}

ALWAYS_INLINE void store_ints(const tensor *t, int64_t first, int64_t count,
                              const int64_t *values) {
    switch (t->dtype) {
        EACH_INTEGER(STORE)
        EACH_NATIVE_FLOAT(STORE)
        STORE_WITH(TUFA_BOOL, uint8_t, !!)
    default:
        for (int64_t i = 0; i < count; i++) tensor_set_real(t, first + i, (double)values[i]);
    }
}

static void store_truncated(const tensor *t, int64_t first, int64_t count, const double *values) {
    enum { RUN = 256 };
    int64_t ints[RUN];
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t length = int_min(RUN, count - done);
        for (int64_t i = 0; i < length; i++) ints[i] = truncate_to(t->dtype, values[done + i]);
        tensor_store_ints(t, first + done, length, ints);
    }
}

static uint16_t half_from_double(double value) { return half_from_float((float)value); }
static uint16_t bfloat_from_double(double value) { return bfloat_from_float((float)value); }

ALWAYS_INLINE void store_reals(const tensor *t, int64_t first, int64_t count,
                               const double *values) {
    switch (t->dtype) {
        EACH_NATIVE_FLOAT(STORE)
        STORE_WITH(TUFA_BOOL, uint8_t, 0 !=)
        STORE_WITH(TUFA_F16, uint16_t, half_from_double)
        STORE_WITH(TUFA_BF16, uint16_t, bfloat_from_double)
    default:
        if (dtype_in(t->dtype, DTYPES_PLAIN)) store_truncated(t, first, count, values);
    }
}

void tensor_load_ints(const tensor *t, int64_t first, int64_t count, int64_t *out) {
    load_ints(t, first, count, out);
}

void tensor_load_reals(const tensor *t, int64_t first, int64_t count, double *out) {
    load_reals(t, first, count, out);
}

void tensor_store_ints(const tensor *t, int64_t first, int64_t count, const int64_t *values) {
    store_ints(t, first, count, values);
}

void tensor_store_reals(const tensor *t, int64_t first, int64_t count, const double *values) {
    store_reals(t, first, count, values);
}

int64_t tensor_int(const tensor *t, int64_t index) {
    int64_t value;
    load_ints(t, index, 1, &value);
    return value;
}

double tensor_real(const tensor *t, int64_t index) {
    double value;
    load_reals(t, index, 1, &value);
    return value;
}

double complex tensor_complex(const tensor *t, int64_t index) {
    if (t->dtype == TUFA_C64) return ((const float complex *)t->data)[index];
    if (t->dtype == TUFA_C128) return ((const double complex *)t->data)[index];
    return tensor_real(t, index);
}

void tensor_set_int(const tensor *t, int64_t index, int64_t value) {
    store_ints(t, index, 1, &value);
}

void tensor_set_real(const tensor *t, int64_t index, double value) {
    store_reals(t, index, 1, &value);
}

void tensor_set_complex(const tensor *t, int64_t index, double complex value) {
    if (t->dtype == TUFA_C64) ((float complex *)t->data)[index] = (float complex)value;
    else if (t->dtype == TUFA_C128) ((double complex *)t->data)[index] = value;
    else tensor_set_real(t, index, creal(value));
}

tufa_status *tensor_ints(const tensor *t, mem_arena *arena, int64_t **out) {
    TRY_NEW(*out, arena, t->count);
    tensor_load_ints(t, 0, t->count, *out);
    return NULL;
}

tufa_status *tensor_reals(const tensor *t, mem_arena *arena, double **out) {
    TRY_NEW(*out, arena, t->count);
    tensor_load_reals(t, 0, t->count, *out);
    return NULL;
}

void tensor_cast(const tensor *from, const tensor *to) {
    enum { RUN = 256 };
    if (dtype_in(from->dtype, DTYPES_COMPLEX)) {
        for (int64_t i = 0; i < from->count; i++)
            tensor_set_complex(to, i, tensor_complex(from, i));
        return;
    }
    bool through_reals = dtype_in(from->dtype, DTYPES_FLOAT) ||
                         (from->dtype == TUFA_U64 && dtype_in(to->dtype, DTYPES_INEXACT));
    for (int64_t first = 0; first < from->count; first += RUN) {
        int64_t count = int_min(RUN, from->count - first), ints[RUN];
        double reals[RUN];
        if (through_reals) {
            tensor_load_reals(from, first, count, reals);
            tensor_store_reals(to, first, count, reals);
        } else {
            tensor_load_ints(from, first, count, ints);
            tensor_store_ints(to, first, count, ints);
        }
    }
}

void tensor_format_element(const tensor *t, int64_t index, text *out) {
    bool is_float = t->dtype != TUFA_F64 && t->dtype != TUFA_C128;
    if (dtype_in(t->dtype, DTYPES_COMPLEX)) {
        double complex z = tensor_complex(t, index);
        text_add(out, "(");
        text_real(out, creal(z), is_float);
        text_add(out, ",");
        text_real(out, cimag(z), is_float);
        text_add(out, ")");
    } else if (dtype_in(t->dtype, DTYPES_FLOAT)) text_real(out, tensor_real(t, index), is_float);
    else if (dtype_in(t->dtype, DTYPES_OBJECT)) text_printf(out, "<%s>", dtype_name(t->dtype));
    else if (t->dtype == TUFA_STRING) text_quote(out, ((const str *)t->data)[index]);
    else if (t->dtype == TUFA_BOOL) text_add(out, tensor_int(t, index) ? "true" : "false");
    else if (t->dtype == TUFA_U64) text_printf(out, "%" PRIu64, (uint64_t)tensor_int(t, index));
    else text_printf(out, "%" PRId64, tensor_int(t, index));
}
