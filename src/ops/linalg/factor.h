/* Matrix factorizations. */
#pragma once

#include "ops/linalg/matrix.h"

/* Overwrites square `a` with L below the diagonal and U from it up, choosing the largest pivot of
 * each column. The rows of `follower` are swapped as those of `a` are. *sign is -1 if that is done
 * an odd number of times, and 0 if `a` is singular. */
tufa_status *factor_lu(matrix a, matrix follower, int *sign);

/* Fills the lower triangle of `l` from that of `a`. */
tufa_status *factor_cholesky(matrix a, matrix l, bool *is_positive_definite);

/* Overwrites `a` with R, and fills `q`, which is zeros, with as many columns of Q as it has. */
tufa_status *factor_qr(matrix_job *job, matrix a, matrix q);

/* a = u * diag(values) * adjoint(v), with the values falling. */
typedef struct {
    matrix values; /* one row */
    matrix u, v;
} svd_factors;

/* With `full`, u and v are both square. */
tufa_status *factor_svd(matrix_job *job, matrix a, bool full, svd_factors *out);

typedef enum { TRIANGLE_UPPER, TRIANGLE_LOWER, TRIANGLE_UNIT_LOWER } triangle;

/* Overwrites `b` with the x for which that triangle of `a`, times x, is `b`. */
tufa_status *triangle_solve(matrix a, triangle part, matrix b);
