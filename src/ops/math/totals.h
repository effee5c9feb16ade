/* Running totals in a wide type: the arithmetic of reductions, scans and segment ops. */
#pragma once

#include "ops/math/wide.h"

typedef enum {
    TOTAL_SUM,
    TOTAL_PRODUCT,
    TOTAL_MAX, /* also Any */
    TOTAL_MIN, /* also All */
    TOTAL_SQUARES, /* of magnitudes */
    TOTAL_LOG_SUM_EXP,
} total_rule;

typedef struct {
    total_rule rule;
    tufa_dtype dtype;
    wide_kind kind;
    int64_t count;
    void *values;
} totals;

/* They last for the call, and start as the total of nothing. */
tufa_status *totals_new(op_call *call, total_rule rule, tufa_dtype dtype, int64_t count,
                        totals *out);
void totals_reset(const totals *t);
void totals_fill(const totals *t, double number);

/* A view of some of them. */
static inline totals totals_part(const totals *t, int64_t at, int64_t count) {
    return (totals){t->rule, t->dtype, t->kind, count, wide_at(t->kind, t->values, at)};
}

/* Takes in `count` elements of x from `first` on: into as many totals from `at` on, or all into
 * the one at `at`. */
void totals_add_each(const totals *t, int64_t at, const tensor *x, int64_t first, int64_t count);
void totals_add_all(const totals *t, int64_t at, const tensor *x, int64_t first, int64_t count);

/* Integer totals are cut toward zero, and are left alone if the divisor is zero. */
void totals_divide(const totals *t, double divisor);

/* Writes every total to `out` from `first` on. */
static inline void totals_store(const totals *t, const tensor *out, int64_t first) {
    wide_store(t->kind, out, first, t->count, t->values);
}

/* log(exp(a) + exp(b)), without overflow. */
double log_add_exp(double a, double b);
