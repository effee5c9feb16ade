/* Ops that factor a matrix, and determinants. */
#include "ops/linalg/factor_ops.h"

#include "ops/linalg/factor.h"

static tufa_status *square_shape(const op_types *t) {
    TRY(matrix_expect_square(&t->in[0].shape));
    return op_same_shape(t);
}

/* The batch dimensions, and then one of this length. */
static tensor_shape vectors_of(tensor_shape shape, int64_t length) {
    shape.dims[--shape.rank - 1] = length;
    return shape;
}

static int64_t shorter_side(const tensor_shape *shape) {
    int64_t rows = matrix_rows(shape), columns = shape_last(shape);
    return dim_is_known(rows) && dim_is_known(columns) ? int_min(rows, columns) : DIM_UNKNOWN;
}

/* As in TensorFlow, a matrix that has no factor is no error. */
static tufa_status *cholesky_run(matrix_job *job) {
    matrix l = job->out[0];
    bool has_factor;
    TRY(factor_cholesky(job->in[0], l, &has_factor));
    for (int64_t i = 0; !has_factor && i < l.rows; i++)
        for (int64_t j = 0; j <= i; j++) AT(l, i, j) = NAN;
    return NULL;
}

const op_def op_cholesky = {
    .name = "Cholesky",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    MATRIX_OP(square_shape, cholesky_run),
    .grad = cholesky_grad,
};

typedef struct {
    tufa_dtype output_idx_type;
} lu_attrs;

static tufa_status *lu_shape(const op_types *t) {
    TRY(square_shape(t));
    t->out[1].shape.rank--;
    return NULL;
}

static tufa_status *lu_run(matrix_job *job) {
    matrix order = {job->in[0].rows, 1, job->out[1].data};
    int sign;
    for (int64_t i = 0; i < order.rows; i++) order.data[i] = (double)i;
    TRY(factor_lu(job->in[0], order, &sign));
    REQUIRE(sign, "it is not invertible");
    matrix_assign(job->out[0], job->in[0]);
    return NULL;
}

const op_def op_lu = {
    .name = "Lu",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("lu", 0, ARG_T),
                       ARG("p", DTYPES_INDEX, 0, ARG_DTYPE(lu_attrs, output_idx_type))),
    .attrs = OP_ATTRS(lu_attrs, OP_ATTR(lu_attrs, output_idx_type, TUFA_I32)),
    MATRIX_OP(lu_shape, lu_run),
};

static tufa_status *determinant_shape(const op_types *t) {
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = matrix_batch(t->in[0].shape);
    return matrix_expect_square(&t->in[0].shape);
}

static tufa_status *log_determinant(matrix_job *job, double complex *phase, double *log_size) {
    matrix a = job->in[0];
    int sign;
    TRY(factor_lu(a, (matrix){0}, &sign));
    *phase = sign, *log_size = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        *phase *= phase_of(AT(a, i, i));
        *log_size += log(cabs(AT(a, i, i)));
    }
    return NULL;
}

static tufa_status *determinant_run(matrix_job *job) {
    double complex phase;
    double log_size;
    TRY(log_determinant(job, &phase, &log_size));
    job->out[0].data[0] = phase * exp(log_size);
    return NULL;
}

static tufa_status *log_determinant_run(matrix_job *job) {
    double log_size;
    TRY(log_determinant(job, job->out[0].data, &log_size));
    job->out[1].data[0] = log_size;
    return NULL;
}

const op_def op_matrix_determinant = {
    .name = "MatrixDeterminant",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    MATRIX_OP(determinant_shape, determinant_run),
    .grad = determinant_grad,
};

const op_def op_log_matrix_determinant = {
    .name = "LogMatrixDeterminant",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("sign", 0, ARG_T), ARG("log_abs_determinant", 0, ARG_T)),
    MATRIX_OP(determinant_shape, log_determinant_run),
    .grad = determinant_grad,
};

static tufa_status *qr_shape(const op_types *t) {
    const tensor_shape *a = &t->in[0].shape;
    int64_t inner = ((const qr_attrs *)t->attrs)->full_matrices ? matrix_rows(a) : shorter_side(a);
    t->out[0].shape = matrix_resized(*a, matrix_rows(a), inner);
    t->out[1].shape = matrix_resized(*a, inner, shape_last(a));
    return NULL;
}

static tufa_status *qr_run(matrix_job *job) {
    TRY(factor_qr(job, job->in[0], job->out[0]));
    matrix_assign(job->out[1], job->in[0]);
    return NULL;
}

const op_def op_qr = {
    .name = "Qr",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("q", 0, ARG_T), ARG("r", 0, ARG_T)),
    .attrs = OP_ATTRS(qr_attrs, OP_ATTR(qr_attrs, full_matrices, false)),
    MATRIX_OP(qr_shape, qr_run),
    .grad = qr_grad,
};

static tufa_status *svd_shape(const op_types *t) {
    const svd_attrs *attrs = t->attrs;
    const tensor_shape *a = &t->in[0].shape;
    t->out[0].shape = vectors_of(*a, shorter_side(a));
    for (int i = 1; i <= 2; i++) {
        int64_t side = i == 1 ? matrix_rows(a) : shape_last(a);
        t->out[i].shape =
            attrs->compute_uv
                ? matrix_resized(*a, side, attrs->full_matrices ? side : shorter_side(a))
                : SHAPE(0);
    }
    return NULL;
}

static tufa_status *svd_run(matrix_job *job) {
    const svd_attrs *attrs = job->call.attrs;
    svd_factors svd;
    TRY(factor_svd(job, job->in[0], attrs->compute_uv && attrs->full_matrices, &svd));
    matrix_assign(job->out[0], svd.values);
    matrix_assign(job->out[1], svd.u);
    matrix_assign(job->out[2], svd.v);
    return NULL;
}

const op_def op_svd = {
    .name = "Svd",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("s", 0, ARG_T), ARG("u", 0, ARG_T), ARG("v", 0, ARG_T)),
    .attrs = OP_ATTRS(svd_attrs, OP_ATTR(svd_attrs, compute_uv, true),
                      OP_ATTR(svd_attrs, full_matrices, false)),
    MATRIX_OP(svd_shape, svd_run),
    .grad = svd_grad,
};

static tufa_status *eig_shape(const op_types *t) {
    TRY(square_shape(t));
    t->out[0].shape.rank--;
    if (!((const eig_attrs *)t->attrs)->compute_v) t->out[1].shape = SHAPE(0);
    return NULL;
}

/* Mirrors the lower triangle, and gives a bound on the size of every eigenvalue. */
static double make_self_adjoint(matrix a) {
    double norm = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        AT(a, i, i) = creal(AT(a, i, i));
        for (int64_t j = 0; j < i; j++) AT(a, j, i) = conj(AT(a, i, j));
    }
    for (int64_t i = 0; i < a.rows * a.columns; i++) norm = hypot(norm, cabs(a.data[i]));
    return norm;
}

/* a - bound * I has no positive eigenvalue, so its singular vectors are the eigenvectors of `a`,
 * from the lowest eigenvalue up. */
static tufa_status *eig_run(matrix_job *job) {
    matrix a = job->in[0], shifted, images;
    svd_factors svd;
    double bound = make_self_adjoint(a);
    REQUIRE(isfinite(bound), "it is not finite, so it has no eigenvalues");
    TRY(matrix_copy(job, a, false, &shifted));
    matrix_add_to_diagonal(shifted, -2 * bound);
    TRY(factor_svd(job, shifted, false, &svd));
    TRY(matrix_product(job, a, svd.v, &images));
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.rows; j++)
            job->out[0].data[j] += creal(conj(AT(svd.v, i, j)) * AT(images, i, j));
    matrix_assign(job->out[1], svd.v);
    return NULL;
}

const op_def op_self_adjoint_eig = {
    .name = "SelfAdjointEigV2",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("e", 0, ARG_T), ARG("v", 0, ARG_T)),
    .attrs = OP_ATTRS(eig_attrs, OP_ATTR(eig_attrs, compute_v, true)),
    MATRIX_OP(eig_shape, eig_run),
    .grad = eig_grad,
};
