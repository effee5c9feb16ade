#include "export/check/difference.h"

#include <float.h>
#include <math.h>

#include "tensor/element.h"

static void add_gap(difference *d, double gap, double size) {
    d->unequal += gap != 0;
    d->worst = fmax(d->worst, gap), d->largest = fmax(d->largest, size);
    d->squares += gap * gap, d->expected_squares += size * size;
}

static bool is_extreme(double x) { return fabs(x) == FLT_MAX || !isfinite(x); }

static void add_reals(difference *d, double actual, double expected) {
    if (!is_extreme(actual) && !is_extreme(expected))
        add_gap(d, fabs(actual - expected), fabs(expected));
    else if (isnan(actual) || isnan(expected))
        add_gap(d, isnan(actual) && isnan(expected) ? 0 : INFINITY, 0);
    else
        add_gap(d,
                is_extreme(actual) && is_extreme(expected) && (actual > 0) == (expected > 0)
                    ? 0
                    : INFINITY,
                0);
}

static void add_element(difference *d, const tensor *actual, const tensor *expected, int64_t i) {
    if (expected->dtype == TUFA_STRING) {
        add_gap(d, !str_equal(((const str *)actual->data)[i], ((const str *)expected->data)[i]), 1);
    } else if (dtype_in(expected->dtype, DTYPES_COMPLEX)) {
        add_reals(d, creal(tensor_complex(actual, i)), creal(tensor_complex(expected, i)));
        add_reals(d, cimag(tensor_complex(actual, i)), cimag(tensor_complex(expected, i)));
    } else if (dtype_in(expected->dtype, DTYPES_FLOAT)) {
        add_reals(d, tensor_real(actual, i), tensor_real(expected, i));
    } else {
        /* A double cannot tell large neighbours apart. */
        double size = tensor_real(expected, i), gap = fabs(tensor_real(actual, i) - size);
        add_gap(d, fmax(gap, tensor_int(actual, i) != tensor_int(expected, i)), fabs(size));
    }
}

void difference_add(difference *d, const tensor *actual, const tensor *expected) {
    if (actual->dtype != expected->dtype || !shape_same(&actual->shape, &expected->shape)) {
        if (!d->is_misshapen) d->shape = actual->shape, d->expected_shape = expected->shape;
        d->is_misshapen = true;
        return;
    }
    d->count += expected->count;
    for (int64_t i = 0; i < expected->count; i++) add_element(d, actual, expected, i);
}

static double share(const difference *d, double part, double whole) {
    return d->is_misshapen ? INFINITY : part == 0 ? 0 : whole == 0 ? INFINITY : part / whole;
}

double difference_worst_share(const difference *d) { return share(d, d->worst, d->largest); }

double difference_rms_share(const difference *d) {
    return sqrt(share(d, d->squares, d->expected_squares));
}

void difference_describe(const difference *d, text *out) {
    if (d->is_misshapen)
        text_printf(out, "shape %s in place of %s", SHAPE_TEXT(&d->shape),
                    SHAPE_TEXT(&d->expected_shape));
    else if (!d->unequal) text_add(out, "equal");
    else
        text_printf(out, "off by at most %.2g on values up to %.3g; relative RMS error %.2g",
                    d->worst, d->largest, difference_rms_share(d));
}

difference_tolerance difference_tolerance_of(tufa_dtype dtype) {
    if (!dtype_in(dtype, DTYPES_INEXACT)) return (difference_tolerance){0};
    return (difference_tolerance){1e-6, dtype == TUFA_BF16  ? 0x1p-5
                                        : dtype == TUFA_F16 ? 0x1p-8
                                                            : 1e-3};
}

bool difference_is_within(const difference *d, difference_tolerance allowed) {
    return !d->is_misshapen && d->worst <= allowed.amount + allowed.share * d->largest;
}
