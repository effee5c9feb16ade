/* Ops that solve linear systems. */
#include "ops/linalg/solve.h"

#include <float.h>

#include "ops/grad.h"
#include "ops/linalg/factor.h"
#include "ops/linalg/mat_mul.h"

#define ADJOINT_ATTR OP_ATTR(solve_attrs, adjoint, false)

/* The batch dimensions must be equal. */
static tufa_status *system_shape(const op_types *t) {
    const tensor_shape *a = &t->in[0].shape, *b = &t->in[1].shape;
    tensor_shape expected = matrix_resized(*a, matrix_rows(a), shape_last(b));
    t->out[0].shape = matrix_resized(*a, shape_last(a), shape_last(b));
    return op_expect_shape(t, 1, &expected);
}

static tufa_status *solve_shape(const op_types *t) {
    TRY(matrix_expect_square(&t->in[0].shape));
    return t->in_count == 1 ? op_same_shape(t) : system_shape(t);
}

/* With no right-hand side, this finds the inverse. */
static tufa_status *solve_run(matrix_job *job) {
    matrix a, x = job->out[0];
    int sign;
    if (job->call.in_count == 1) matrix_add_to_diagonal(x, 1);
    else matrix_assign(x, job->in[1]);
    TRY(matrix_copy(job, job->in[0], ((const solve_attrs *)job->call.attrs)->adjoint, &a));
    TRY(factor_lu(a, x, &sign));
    REQUIRE(sign, "it is not invertible");
    TRY(triangle_solve(a, TRIANGLE_UNIT_LOWER, x));
    return triangle_solve(a, TRIANGLE_UPPER, x);
}

static void inverse_grad(op_grad *g) {
    bool adjoint = ((const solve_attrs *)g->op->attrs)->adjoint;
    ir_value *y = g->op->out, *right = PRODUCT(g->dy[0], adjoint, y, !adjoint);
    g->dx[0] = MAKE(neg, PRODUCT(y, !adjoint, right, false));
}

static void solve_grad(op_grad *g) {
    solve_attrs back = *(const solve_attrs *)g->op->attrs;
    back.adjoint = !back.adjoint;
    ir_value *y = g->op->out, *rhs = IR_BUILD(g->b, g->op->def, &back, g->x[0], g->dy[0]);
    ir_value *lhs =
        MAKE(neg, back.adjoint ? PRODUCT(rhs, false, y, true) : PRODUCT(y, false, rhs, true));
    if (g->op->def == &op_matrix_triangular_solve)
        lhs = MAKE(matrix_band_part, lhs, INT32(back.lower ? -1 : 0), INT32(back.lower ? 0 : -1));
    g->dx[0] = mat_mul_unbroadcast(g, lhs, 0);
    g->dx[1] = mat_mul_unbroadcast(g, rhs, 1);
}

const op_def op_matrix_inverse = {
    .name = "MatrixInverse",
    .inputs = OP_ARGS(MATRIX_ARG("input")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(solve_attrs, ADJOINT_ATTR),
    MATRIX_OP(solve_shape, solve_run),
    .grad = inverse_grad,
};

const op_def op_matrix_solve = {
    .name = "MatrixSolve",
    .inputs = OP_ARGS(MATRIX_ARG("matrix"), MATRIX_ARG("rhs")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(solve_attrs, ADJOINT_ATTR),
    MATRIX_OP(solve_shape, solve_run),
    .grad = solve_grad,
};

static tufa_status *triangular_shape(const op_types *t) {
    TRY(matrix_expect_square(&t->in[0].shape));
    return matrix_solution_shape(t);
}

static tufa_status *triangular_run(matrix_job *job) {
    const solve_attrs *attrs = job->call.attrs;
    matrix a;
    TRY(matrix_copy(job, job->in[0], attrs->adjoint, &a));
    matrix_assign(job->out[0], job->in[1]);
    return triangle_solve(a, attrs->lower != attrs->adjoint ? TRIANGLE_LOWER : TRIANGLE_UPPER,
                          job->out[0]);
}

const op_def op_matrix_triangular_solve = {
    .name = "MatrixTriangularSolve",
    .inputs = OP_ARGS(MATRIX_ARG("matrix"), MATRIX_ARG("rhs")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(solve_attrs, OP_ATTR(solve_attrs, lower, true), ADJOINT_ATTR),
    MATRIX_OP(triangular_shape, triangular_run),
    .grad = solve_grad,
};

typedef struct {
    bool fast;
} least_squares_attrs;

/* Overwrites `b` with the x for which (left * right + ridge * I) x = b. */
static tufa_status *solve_gram(matrix_job *job, matrix left, matrix right, double ridge, matrix b) {
    matrix gram, l, l_adjoint;
    bool has_factor;
    TRY(matrix_product(job, left, right, &gram));
    matrix_add_to_diagonal(gram, ridge);
    TRY(matrix_new(job, gram.rows, gram.rows, &l));
    TRY(factor_cholesky(gram, l, &has_factor));
    REQUIRE(has_factor, "it lacks full rank; set fast to false, or give a larger l2_regularizer");
    TRY(matrix_copy(job, l, true, &l_adjoint));
    TRY(triangle_solve(l, TRIANGLE_LOWER, b));
    return triangle_solve(l_adjoint, TRIANGLE_UPPER, b);
}

static tufa_status *by_normal_equations(matrix_job *job, double ridge, matrix *x) {
    matrix a = job->in[0], b = job->in[1], adjoint;
    TRY(matrix_copy(job, a, true, &adjoint));
    if (a.rows < a.columns) TRY(solve_gram(job, a, adjoint, ridge, b));
    TRY(matrix_product(job, adjoint, b, x));
    return a.rows < a.columns ? NULL : solve_gram(job, adjoint, a, ridge, *x);
}

/* The shortest solution. Singular values within the input's rounding error count as zero. */
static tufa_status *by_pseudoinverse(matrix_job *job, matrix *x) {
    bool is_double = dtype_in(job->call.in[0].dtype, DTYPE(F64) | DTYPE(C128));
    svd_factors svd;
    matrix u_adjoint, along;
    TRY(factor_svd(job, job->in[0], false, &svd));
    TRY(matrix_copy(job, svd.u, true, &u_adjoint));
    TRY(matrix_product(job, u_adjoint, job->in[1], &along));
    double noise = (is_double ? DBL_EPSILON : FLT_EPSILON) * (double)along.rows;
    for (int64_t i = 0; i < along.rows; i++) {
        double value = creal(svd.values.data[i]);
        double scale = value <= noise * creal(svd.values.data[0]) ? 0 : 1 / value;
        for (int64_t j = 0; j < along.columns; j++) AT(along, i, j) *= scale;
    }
    return matrix_product(job, svd.v, along, x);
}

static tufa_status *least_squares_run(matrix_job *job) {
    double ridge = tensor_real(&job->call.in[2], 0);
    matrix x;
    REQUIRE(ridge >= 0, "l2_regularizer must not be negative");
    if (((const least_squares_attrs *)job->call.attrs)->fast)
        TRY(by_normal_equations(job, ridge, &x));
    else TRY(by_pseudoinverse(job, &x));
    matrix_assign(job->out[0], x);
    return NULL;
}

const op_def op_matrix_solve_ls = {
    .name = "MatrixSolveLs",
    .inputs = OP_ARGS(MATRIX_ARG("matrix"), MATRIX_ARG("rhs"),
                      ARG("l2_regularizer", DTYPE(F64), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(least_squares_attrs, OP_ATTR(least_squares_attrs, fast, true)),
    MATRIX_OP(system_shape, least_squares_run),
};
