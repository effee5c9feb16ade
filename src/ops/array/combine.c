#include "ops/array/combine.h"

enum { RUN = 256 };

#define EACH(expression)                                     \
    for (int64_t i = 0; i < count; i++) x[i] = (expression); \
    break

static void combine_reals(combine_kind kind, double *x, const double *y, int64_t count) {
    switch (kind) {
    case COMBINE_ADD: EACH(x[i] + y[i]);
    case COMBINE_SUB: EACH(x[i] - y[i]);
    case COMBINE_MUL: EACH(x[i] * y[i]);
    case COMBINE_DIV: EACH(x[i] / y[i]);
    case COMBINE_MIN: EACH(y[i] < x[i] ? y[i] : x[i]);
    default: EACH(y[i] > x[i] ? y[i] : x[i]);
    }
}

static uint64_t quotient(uint64_t x, uint64_t y, bool is_signed) {
    if (!is_signed) return x / y;
    return (int64_t)y == -1 ? -x : (uint64_t)((int64_t)x / (int64_t)y);
}

/* Unsigned, so that overflow wraps. Flipping the top bit makes the order that of signed numbers. */
static tufa_status *combine_ints(combine_kind kind, uint64_t *x, const uint64_t *y, int64_t count,
                                 bool is_signed) {
    uint64_t flip = (uint64_t)is_signed << 63;
    switch (kind) {
    case COMBINE_ADD: EACH(x[i] + y[i]);
    case COMBINE_SUB: EACH(x[i] - y[i]);
    case COMBINE_MUL: EACH(x[i] * y[i]);
    case COMBINE_DIV:
        for (int64_t i = 0; i < count; i++) REQUIRE(y[i], "integer division by zero");
        EACH(quotient(x[i], y[i], is_signed));
    case COMBINE_MIN: EACH((y[i] ^ flip) < (x[i] ^ flip) ? y[i] : x[i]);
    default: EACH((y[i] ^ flip) > (x[i] ^ flip) ? y[i] : x[i]);
    }
    return NULL;
}

static double complex combine_complex(combine_kind kind, double complex x, double complex y) {
    if (kind == COMBINE_ADD) return x + y;
    if (kind == COMBINE_SUB) return x - y;
    return kind == COMBINE_MUL ? x * y : x / y;
}

/* Only ScatterNd adds strings, and to empty ones unless an index is repeated. */
static tufa_status *add_strings(str *x, const str *y, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (x[i].size && y[i].size) return status_unimplemented("two strings go to one index");
        if (y[i].size) x[i] = y[i];
    }
    return NULL;
}

static tufa_status *combine_numbers(combine_kind kind, const tensor *to, int64_t at,
                                    const tensor *from, int64_t first, int64_t count) {
    if (dtype_in(to->dtype, DTYPES_COMPLEX)) {
        for (int64_t i = 0; i < count; i++)
            tensor_set_complex(
                to, at + i,
                combine_complex(kind, tensor_complex(to, at + i), tensor_complex(from, first + i)));
    } else if (dtype_in(to->dtype, DTYPES_FLOAT)) {
        double x[RUN], y[RUN];
        tensor_load_reals(to, at, count, x);
        tensor_load_reals(from, first, count, y);
        combine_reals(kind, x, y, count);
        tensor_store_reals(to, at, count, x);
    } else {
        int64_t x[RUN], y[RUN];
        tensor_load_ints(to, at, count, x);
        tensor_load_ints(from, first, count, y);
        TRY(combine_ints(kind, (uint64_t *)x, (uint64_t *)y, count, to->dtype != TUFA_U64));
        tensor_store_ints(to, at, count, x);
    }
    return NULL;
}

tufa_status *combine_run(combine_kind kind, const tensor *to, int64_t at, const tensor *from,
                         int64_t first, int64_t count) {
    if (kind == COMBINE_ASSIGN) {
        mem_copy(tensor_at(to, at), tensor_at(from, first), (size_t)count * dtype_size(to->dtype));
        return NULL;
    }
    if (to->dtype == TUFA_STRING)
        return add_strings(tensor_at(to, at), tensor_at(from, first), count);
    for (int64_t done = 0; done < count; done += RUN)
        TRY(combine_numbers(kind, to, at + done, from, first + done, int_min(RUN, count - done)));
    return NULL;
}

tufa_status *combine_rows(combine_kind kind, const tensor *to, const row_list *list,
                          const tensor *from) {
    int64_t length = list->row_length;
    for (int64_t i = 0; i < list->count; i++)
        if (list->rows[i] != ROW_IGNORED)
            TRY(combine_run(kind, to, list->rows[i] * length, from, i * length, length));
    return NULL;
}
