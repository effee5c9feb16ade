#include "ops/math/totals.h"

#include "ops/math/elementwise.h"

/* The lowest or highest value of the dtype. */
static void fill_with_extreme(const totals *t, bool highest) {
    int unused_bits = 64 - 8 * (int)dtype_size(t->dtype);
    if (t->kind == WIDE_REALS) *(double *)t->values = highest ? INFINITY : -INFINITY;
    else if (t->kind == WIDE_INTS)
        *(int64_t *)t->values = (highest ? INT64_MAX : INT64_MIN) >> unused_bits;
    else *(uint64_t *)t->values = highest ? UINT64_MAX >> unused_bits : 0;
    wide_repeat(t->kind, t->values, t->count);
}

void totals_fill(const totals *t, double number) {
    if (t->count == 0) return;
    if (t->kind == WIDE_REALS) *(double *)t->values = number;
    else if (t->kind == WIDE_COMPLEXES) *(double complex *)t->values = number;
    else *(int64_t *)t->values = (int64_t)number;
    wide_repeat(t->kind, t->values, t->count);
}

void totals_reset(const totals *t) {
    if (t->count == 0) return;
    if (t->rule == TOTAL_SUM || t->rule == TOTAL_SQUARES) totals_fill(t, 0);
    else if (t->rule == TOTAL_PRODUCT) totals_fill(t, 1);
    else fill_with_extreme(t, t->rule == TOTAL_MIN);
}

tufa_status *totals_new(op_call *call, total_rule rule, tufa_dtype dtype, int64_t count,
                        totals *out) {
    *out = (totals){rule, dtype, wide_kind_of(dtype), count, NULL};
    TRY(op_scratch(call, count, wide_size(out->kind), &out->values));
    totals_reset(out);
    return NULL;
}

double log_add_exp(double a, double b) {
    double high = real_max(a, b), low = real_min(a, b);
    return low == -INFINITY || high == INFINITY ? high : high + log1p(exp(low - high));
}

/* `formula` gives the new total from `total` and the element `x`. */
#define FOLD(applies, type, formula)                            \
    if (applies) {                                              \
        const type *elements = (const type *)run;               \
        type *slots = (type *)t->values + at, total = slots[0]; \
        if (into_one) {                                         \
            for (int64_t i = 0; i < count; i++) {               \
                type x = elements[i];                           \
                total = (formula);                              \
            }                                                   \
            slots[0] = total;                                   \
        } else {                                                \
            for (int64_t i = 0; i < count; i++) {               \
                type x = elements[i];                           \
                total = slots[i];                               \
                slots[i] = (formula);                           \
            }                                                   \
        }                                                       \
    }
#define FOLD_NUMBERS(formula, of_complexes)        \
    FOLD(t->kind <= WIDE_UINTS, uint64_t, formula) \
    FOLD(t->kind == WIDE_REALS, double, formula)   \
    FOLD(t->kind == WIDE_COMPLEXES, double complex, of_complexes)
#define FOLD_ORDERED(formula, of_reals)            \
    FOLD(t->kind == WIDE_INTS, int64_t, formula)   \
    FOLD(t->kind == WIDE_UINTS, uint64_t, formula) \
    FOLD(t->kind == WIDE_REALS, double, of_reals)

static void fold(const totals *t, int64_t at, bool into_one, const wide_run *run, int64_t count) {
    switch (t->rule) {
    case TOTAL_SUM: FOLD_NUMBERS(total + x, total + x) break;
    case TOTAL_PRODUCT: FOLD_NUMBERS(x * total, x * total) break;
    case TOTAL_SQUARES: FOLD_NUMBERS(total + x * x, total + x * conj(x)) break;
    case TOTAL_MAX: FOLD_ORDERED(x > total ? x : total, real_max(total, x)) break;
    case TOTAL_MIN: FOLD_ORDERED(x < total ? x : total, real_min(total, x)) break;
    case TOTAL_LOG_SUM_EXP: FOLD(t->kind == WIDE_REALS, double, log_add_exp(total, x)) break;
    }
}

static void add(const totals *t, int64_t at, bool into_one, const tensor *x, int64_t first,
                int64_t count) {
    wide_run run;
    for (int64_t done = 0; done < count; done += WIDE_RUN) {
        int64_t length = int_min(WIDE_RUN, count - done);
        wide_load(t->kind, x, first + done, length, &run);
        fold(t, into_one ? at : at + done, into_one, &run, length);
    }
}

void totals_add_each(const totals *t, int64_t at, const tensor *x, int64_t first, int64_t count) {
    add(t, at, false, x, first, count);
}

void totals_add_all(const totals *t, int64_t at, const tensor *x, int64_t first, int64_t count) {
    add(t, at, true, x, first, count);
}

void totals_divide(const totals *t, double divisor) {
    if (t->kind <= WIDE_UINTS && divisor == 0) return;
    for (int64_t i = 0; i < t->count; i++) {
        if (t->kind == WIDE_REALS) ((double *)t->values)[i] /= divisor;
        else if (t->kind == WIDE_COMPLEXES) ((double complex *)t->values)[i] /= divisor;
        else if (t->kind == WIDE_INTS) ((int64_t *)t->values)[i] /= (int64_t)divisor;
        else ((uint64_t *)t->values)[i] /= (uint64_t)divisor;
    }
}
