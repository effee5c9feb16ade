#include "ops/linalg/factor.h"

#include <float.h>

tufa_status *factor_lu(matrix a, matrix follower, int *sign) {
    *sign = 1;
    for (int64_t k = 0; k < a.rows; k++) {
        int64_t pivot = k;
        for (int64_t i = k + 1; i < a.rows; i++)
            if (cabs(AT(a, i, k)) > cabs(AT(a, pivot, k))) pivot = i;
        if (AT(a, pivot, k) == 0) {
            *sign = 0;
            continue;
        }
        if (pivot != k) *sign = -*sign;
        matrix_swap_rows(a, k, pivot);
        matrix_swap_rows(follower, k, pivot);
        for (int64_t i = k + 1; i < a.rows; i++) {
            AT(a, i, k) = quotient_of(AT(a, i, k), AT(a, k, k));
            matrix_subtract_row(a, i, AT(a, i, k), k, k + 1);
        }
        TRY(caps_check_time());
    }
    return NULL;
}

tufa_status *triangle_solve(matrix a, triangle part, matrix b) {
    bool upper = part == TRIANGLE_UPPER;
    for (int64_t step = 0; step < a.rows; step++) {
        int64_t i = upper ? a.rows - 1 - step : step;
        for (int64_t k = upper ? i + 1 : 0; k < (upper ? a.rows : i); k++)
            matrix_subtract_row(b, i, AT(a, i, k), k, 0);
        if (part != TRIANGLE_UNIT_LOWER) matrix_divide_row(b, i, AT(a, i, i));
        TRY(caps_check_time());
    }
    return NULL;
}

/* The sum of x[i] * conj(y[i]). */
static double complex inner_product(const double complex *x, const double complex *y,
                                    int64_t count) {
    double complex sum = 0;
    for (int64_t i = 0; i < count; i++) sum += x[i] * conj(y[i]);
    return sum;
}

tufa_status *factor_cholesky(matrix a, matrix l, bool *is_positive_definite) {
    *is_positive_definite = false;
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double complex rest = AT(a, i, j) - inner_product(&AT(l, i, 0), &AT(l, j, 0), j);
            if (j == i && creal(rest) <= 0) return NULL;
            AT(l, i, j) = j == i ? sqrt(creal(rest)) : rest / creal(AT(l, j, j));
        }
        TRY(caps_check_time());
    }
    *is_positive_definite = true;
    return NULL;
}

/* Makes the reflection I - tau * v * adjoint(v) that clears column k below the diagonal, and gives
 * tau. v starts with 1 and the rest takes the place of the zeros. The signs are LAPACK's. */
static double complex make_reflection(matrix a, int64_t k) {
    double complex head = AT(a, k, k);
    double tail = 0;
    for (int64_t i = k + 1; i < a.rows; i++) tail = hypot(tail, cabs(AT(a, i, k)));
    if (tail == 0 && cimag(head) == 0) return 0;
    double diagonal = (creal(head) >= 0 ? -1 : 1) * hypot(cabs(head), tail);
    for (int64_t i = k + 1; i < a.rows; i++) AT(a, i, k) /= head - diagonal;
    AT(a, k, k) = diagonal;
    return conj(diagonal - head) / diagonal;
}

/* Applies the reflection held in column k of `a` to the columns of `b` from `first` on. */
static void reflect(matrix a, int64_t k, double complex tau, matrix b, int64_t first) {
    for (int64_t j = first; j < b.columns; j++) {
        double complex along = AT(b, k, j);
        for (int64_t i = k + 1; i < a.rows; i++) along += conj(AT(a, i, k)) * AT(b, i, j);
        along *= tau;
        AT(b, k, j) -= along;
        for (int64_t i = k + 1; i < a.rows; i++) AT(b, i, j) -= along * AT(a, i, k);
    }
}

tufa_status *factor_qr(matrix_job *job, matrix a, matrix q) {
    matrix taus;
    TRY(matrix_new(job, 1, int_min(a.rows, a.columns), &taus));
    for (int64_t k = 0; k < taus.columns; k++) {
        taus.data[k] = make_reflection(a, k);
        reflect(a, k, taus.data[k], a, k + 1);
        TRY(caps_check_time());
    }
    matrix_add_to_diagonal(q, 1);
    for (int64_t k = taus.columns - 1; k >= 0; k--) {
        reflect(a, k, conj(taus.data[k]), q, k);
        for (int64_t i = k + 1; i < a.rows; i++) AT(a, i, k) = 0;
        TRY(caps_check_time());
    }
    return NULL;
}

static double row_norm_squared(matrix a, int64_t i) {
    return creal(inner_product(&AT(a, i, 0), &AT(a, i, 0), a.columns));
}

static void rotate_rows(matrix a, int64_t p, int64_t q, double cosine, double complex sine) {
    for (int64_t j = 0; j < a.columns; j++) {
        double complex x = AT(a, p, j), y = AT(a, q, j);
        AT(a, p, j) = cosine * x - sine * y;
        AT(a, q, j) = conj(sine) * x + cosine * y;
    }
}

/* One of Jacobi's rotations. False if the two rows were at right angles already. */
static bool separate_rows(matrix a, matrix follower, int64_t p, int64_t q) {
    double p_norm = row_norm_squared(a, p), q_norm = row_norm_squared(a, q);
    double complex overlap = inner_product(&AT(a, p, 0), &AT(a, q, 0), a.columns);
    if (!(cabs(overlap) > DBL_EPSILON * sqrt((double)a.columns * p_norm * q_norm))) return false;
    double cotangent_twice = (q_norm - p_norm) / (2 * cabs(overlap));
    double tangent =
        copysign(1, cotangent_twice) / (fabs(cotangent_twice) + hypot(1, cotangent_twice));
    double cosine = 1 / hypot(1, tangent);
    rotate_rows(a, p, q, cosine, cosine * tangent * phase_of(overlap));
    rotate_rows(follower, p, q, cosine, cosine * tangent * phase_of(overlap));
    return true;
}

/* Rotates the rows of `a` until they are orthogonal, and sorts them by falling length. */
static tufa_status *orthogonalize_rows(matrix a, matrix follower) {
    enum { MOST_SWEEPS = 60 }; /* ten or so reach full precision */
    bool moved = true;
    for (int sweep = 0; moved && sweep < MOST_SWEEPS; sweep++) {
        moved = false;
        for (int64_t p = 0; p < a.rows; p++) {
            for (int64_t q = p + 1; q < a.rows; q++) {
                moved |= separate_rows(a, follower, p, q);
                if (!(row_norm_squared(a, p) < row_norm_squared(a, q))) continue;
                matrix_swap_rows(a, p, q);
                matrix_swap_rows(follower, p, q);
                moved = true;
            }
            TRY(caps_check_time());
        }
    }
    return NULL;
}

/* Divides by a power of two, which it returns, so that sums of squares do not overflow. */
static double normalize(matrix a) {
    double largest = DBL_MIN;
    for (int64_t i = 0; i < a.rows * a.columns; i++) largest = fmax(largest, cabs(a.data[i]));
    double scale = exp2(logb(largest));
    for (int64_t i = 0; i < a.rows * a.columns; i++) a.data[i] /= scale;
    return scale;
}

/* Rotations make the columns of a * v orthogonal. Their QR factors then give the lengths and a
 * whole basis, even where columns are zero. A wide matrix goes through as its adjoint. */
tufa_status *factor_svd(matrix_job *job, matrix a, bool full, svd_factors *out) {
    bool is_tall = a.rows >= a.columns;
    matrix rows, rotation, columns, *left = is_tall ? &out->u : &out->v,
                                    *right = is_tall ? &out->v : &out->u;
    TRY(matrix_copy(job, a, is_tall, &rows));
    double scale = normalize(rows);
    TRY(matrix_new(job, rows.rows, rows.rows, &rotation));
    matrix_add_to_diagonal(rotation, 1);
    TRY(orthogonalize_rows(rows, rotation));
    TRY(matrix_copy(job, rotation, true, right));
    TRY(matrix_copy(job, rows, true, &columns));
    TRY(matrix_new(job, columns.rows, full ? columns.rows : columns.columns, left));
    TRY(factor_qr(job, columns, *left));
    TRY(matrix_new(job, 1, columns.columns, &out->values));
    for (int64_t j = 0; j < columns.columns; j++) {
        out->values.data[j] = scale * sqrt(row_norm_squared(rows, j));
        for (int64_t i = 0; i < left->rows; i++) AT(*left, i, j) *= phase_of(AT(columns, j, j));
    }
    return NULL;
}
