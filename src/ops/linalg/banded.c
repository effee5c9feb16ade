/* Matrices that are given by their diagonals, one to a row. */
#include "ops/linalg/matrix.h"

typedef struct {
    bool partial_pivoting, perturb_singular, lower, adjoint;
} banded_attrs;

enum { ABOVE, MAIN, BELOW, DIAGONALS };

static tufa_status *tridiagonal_solve_shape(const op_types *t) {
    const tensor_shape *rhs = &t->in[1].shape;
    if (((const banded_attrs *)t->attrs)->perturb_singular)
        return status_unimplemented("perturb_singular is not supported");
    tensor_shape diagonals = matrix_resized(*rhs, DIAGONALS, matrix_rows(rhs));
    t->out[0].shape = *rhs;
    return op_expect_shape(t, 0, &diagonals);
}

/* Row i of `band` holds three entries of the system's row i. They start at column i - 1, and at
 * column i once that is the pivot's. Returns false if the system is singular. */
static bool eliminate(matrix band, bool pivoting, matrix x) {
    for (int64_t i = 0; i < band.rows; i++) {
        AT(band, i, 0) = AT(band, i, 1), AT(band, i, 1) = AT(band, i, 2), AT(band, i, 2) = 0;
        bool is_last = i + 1 == band.rows;
        if (pivoting && !is_last && cabs(AT(band, i + 1, 0)) > cabs(AT(band, i, 0)))
            matrix_swap_rows(band, i, i + 1), matrix_swap_rows(x, i, i + 1);
        if (AT(band, i, 0) == 0) return false;
        if (is_last) break;
        double complex factor = quotient_of(AT(band, i + 1, 0), AT(band, i, 0));
        matrix_subtract_row(band, i + 1, factor, i, 0);
        matrix_subtract_row(x, i + 1, factor, i, 0);
    }
    return true;
}

static tufa_status *tridiagonal_solve_run(matrix_job *job) {
    matrix band, x = job->out[0];
    TRY(matrix_new(job, x.rows, DIAGONALS, &band));
    for (int64_t i = 0; i < x.rows; i++)
        for (int k = 0; k < DIAGONALS; k++) AT(band, i, k) = AT(job->in[0], BELOW - k, i);
    matrix_assign(x, job->in[1]);
    if (!eliminate(band, ((const banded_attrs *)job->call.attrs)->partial_pivoting, x)) {
        for (int64_t i = 0; i < x.rows * x.columns; i++) x.data[i] = NAN;
        return NULL;
    }
    for (int64_t i = x.rows - 1; i >= 0; i--) {
        for (int64_t k = 1; k < DIAGONALS && i + k < x.rows; k++)
            matrix_subtract_row(x, i, AT(band, i, k), i + k, 0);
        matrix_divide_row(x, i, AT(band, i, 0));
    }
    return NULL;
}

const op_def op_tridiagonal_solve = {
    .name = "TridiagonalSolve",
    .inputs = OP_ARGS(MATRIX_ARG("diagonals"), MATRIX_ARG("rhs")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(banded_attrs, OP_ATTR(banded_attrs, partial_pivoting, true),
                      OP_ATTR(banded_attrs, perturb_singular, false)),
    MATRIX_OP(tridiagonal_solve_shape, tridiagonal_solve_run),
};

static tufa_status *tridiagonal_product_shape(const op_types *t) {
    const tensor_shape *rhs = &t->in[DIAGONALS].shape;
    tensor_shape diagonal = matrix_resized(*rhs, 1, matrix_rows(rhs));
    for (int k = 0; k < DIAGONALS; k++) TRY(op_expect_shape(t, k, &diagonal));
    t->out[0].shape = *rhs;
    return NULL;
}

static tufa_status *tridiagonal_product_eval(op_call *call) {
    const tensor *x = &call->in[DIAGONALS];
    int64_t rows = matrix_rows(&x->shape), columns = shape_last(&x->shape);
    for (int64_t i = 0; i < call->in[MAIN].count; i++) {
        int first = i % rows == rows - 1 ? MAIN : ABOVE, last = i % rows == 0 ? MAIN : BELOW;
        for (int64_t j = 0; j < columns; j++) {
            double complex sum = 0;
            for (int k = first; k <= last; k++)
                sum += tensor_complex(&call->in[k], i) *
                       tensor_complex(x, (i + MAIN - k) * columns + j);
            tensor_set_complex(&call->out[0], i * columns + j, sum);
        }
    }
    return NULL;
}

const op_def op_tridiagonal_mat_mul = {
    .name = "TridiagonalMatMul",
    .inputs = OP_ARGS(MATRIX_ARG("superdiag"), MATRIX_ARG("maindiag"), MATRIX_ARG("subdiag"),
                      MATRIX_ARG("rhs")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = tridiagonal_product_shape,
    .eval = tridiagonal_product_eval,
};

static tufa_status *banded_shape(const op_types *t) {
    REQUIRE(matrix_rows(&t->in[0].shape) != 0, "matrix has no bands");
    return matrix_solution_shape(t);
}

/* The entry of the system that is solved, for i and j within its band. */
static double complex band_entry(const banded_attrs *attrs, matrix bands, int64_t i, int64_t j) {
    int64_t row = attrs->adjoint ? j : i, column = attrs->adjoint ? i : j;
    double complex entry = AT(bands, (attrs->lower ? 0 : bands.rows - 1) + row - column, row);
    return attrs->adjoint ? conj(entry) : entry;
}

static tufa_status *banded_run(matrix_job *job) {
    const banded_attrs *attrs = job->call.attrs;
    matrix bands = job->in[0], x = job->out[0];
    int64_t step = attrs->lower != attrs->adjoint ? 1 : -1;
    matrix_assign(x, job->in[1]);
    for (int64_t done = 0; done < x.rows; done++) {
        int64_t i = step > 0 ? done : x.rows - 1 - done;
        for (int64_t k = 1; k <= int_min(done, bands.rows - 1); k++)
            matrix_subtract_row(x, i, band_entry(attrs, bands, i, i - k * step), i - k * step, 0);
        matrix_divide_row(x, i, band_entry(attrs, bands, i, i));
        TRY(caps_check_time());
    }
    return NULL;
}

const op_def op_banded_triangular_solve = {
    .name = "BandedTriangularSolve",
    .inputs = OP_ARGS(MATRIX_ARG("matrix"), MATRIX_ARG("rhs")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(banded_attrs, OP_ATTR(banded_attrs, lower, true),
                      OP_ATTR(banded_attrs, adjoint, false)),
    MATRIX_OP(banded_shape, banded_run),
};
