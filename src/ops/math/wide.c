#include "ops/math/wide.h"

wide_kind wide_kind_of(tufa_dtype dtype) {
    if (dtype_in(dtype, DTYPES_FLOAT)) return WIDE_REALS;
    if (dtype_in(dtype, DTYPES_COMPLEX)) return WIDE_COMPLEXES;
    return dtype_in(dtype, DTYPES_UNSIGNED | DTYPE(BOOL)) ? WIDE_UINTS : WIDE_INTS;
}

/* The parts of a complex tensor, in turn. */
static tensor parts_of(const tensor *t) {
    return (tensor){.dtype = t->dtype == TUFA_C64 ? TUFA_F32 : TUFA_F64,
                    .count = 2 * t->count,
                    .data = t->data};
}

void wide_load(wide_kind kind, const tensor *t, int64_t first, int64_t count, void *out) {
    if (kind == WIDE_REALS) tensor_load_reals(t, first, count, out);
    else if (kind != WIDE_COMPLEXES) tensor_load_ints(t, first, count, out);
    else if (dtype_in(t->dtype, DTYPES_COMPLEX)) {
        const tensor parts = parts_of(t);
        tensor_load_reals(&parts, 2 * first, 2 * count, out);
    } else
        for (int64_t i = 0; i < count; i++)
            ((double complex *)out)[i] = tensor_complex(t, first + i);
}

static void store_real_parts(const tensor *t, int64_t first, int64_t count,
                             const double complex *values) {
    double reals[WIDE_RUN];
    for (int64_t done = 0; done < count; done += WIDE_RUN) {
        const int64_t length = int_min(WIDE_RUN, count - done);
        for (int64_t i = 0; i < length; i++) reals[i] = creal(values[done + i]);
        tensor_store_reals(t, first + done, length, reals);
    }
}

void wide_store(wide_kind kind, const tensor *t, int64_t first, int64_t count, const void *values) {
    if (kind == WIDE_REALS) tensor_store_reals(t, first, count, values);
    else if (kind != WIDE_COMPLEXES) tensor_store_ints(t, first, count, values);
    else if (dtype_in(t->dtype, DTYPES_COMPLEX)) {
        const tensor parts = parts_of(t);
        tensor_store_reals(&parts, 2 * first, 2 * count, values);
    } else store_real_parts(t, first, count, values);
}

void wide_repeat(wide_kind kind, void *values, int64_t count) {
    for (int64_t done = 1; done < count; done *= 2)
        memcpy(wide_at(kind, values, done), values,
               (size_t)int_min(done, count - done) * wide_size(kind));
}

double wide_round(tufa_dtype dtype, double value) {
    if (dtype == TUFA_F32) return (float)value;
    void *element = &(double complex){0};
    tensor narrow = {.dtype = dtype, .count = 1, .data = element};
    tensor_set_real(&narrow, 0, value);
    return tensor_real(&narrow, 0);
}
