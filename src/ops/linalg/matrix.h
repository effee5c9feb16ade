/* The frame around ops that work on each matrix of a batch. Matrices of every dtype are widened to
 * complex doubles, so each algorithm is written once. */
#pragma once

#include <math.h>

#include "ops/ops.h"

typedef struct {
    int64_t rows, columns;
    double complex *data; /* row-major */
} matrix;

#define AT(m, row, column) ((m).data[(row) * (m).columns + (column)])

/* One matrix of the batch. An output that is a vector or a scalar is one row. The inputs may be
 * changed, and the outputs start as zeros. */
typedef struct {
    op_call call; /* its scratch arena lasts for this matrix */
    matrix in[2], out[3];
} matrix_job;

/* The `row` of an op whose kernel is matrix_eval. Its ARG_T operands come first and are matrices,
 * whose batch dimensions broadcast. */
typedef struct {
    tufa_status *(*run)(matrix_job *job);
} matrix_row;

tufa_status *matrix_eval(op_call *call);

#define MATRIX_ARG(name) ARG(name, DTYPES_INEXACT, ARG_T | ARG_MIN_RANK(2))
#define MATRIX_OP(shape_rule, function)                                               \
    .traits = OP_SYMBOLIC, .row = &(const matrix_row){function}, .shape = shape_rule, \
    .eval = matrix_eval

/* For shape rules. */
static inline int64_t matrix_rows(const tensor_shape *shape) {

    return shape->rank < 2 ? 1 : shape->dims[shape->rank - 2];
}
static inline tensor_shape matrix_batch(tensor_shape shape) {
    shape.rank -= 2;
    return shape;
}
static inline tensor_shape matrix_resized(tensor_shape shape, int64_t rows, int64_t columns) {
    shape.dims[shape.rank - 2] = rows, shape.dims[shape.rank - 1] = columns;
    return shape;
}
tufa_status *matrix_expect_square(const tensor_shape *shape);

/* The rule of a square system, operand 0, whose batch broadcasts with its right-hand side's. */
tufa_status *matrix_solution_shape(const op_types *t);

/* Each of these makes a matrix that lasts for the job: zeros; a copy, or the conjugate transpose;
 * and a product. */
tufa_status *matrix_new(matrix_job *job, int64_t rows, int64_t columns, matrix *out);
tufa_status *matrix_copy(matrix_job *job, matrix a, bool adjoint, matrix *out);
tufa_status *matrix_product(matrix_job *job, matrix a, matrix b, matrix *out);

void matrix_add_to_diagonal(matrix a, double value);

void matrix_swap_rows(matrix a, int64_t i, int64_t k);
void matrix_divide_row(matrix a, int64_t i, double complex divisor);

/* Takes `factor` times row k from row i, from a column on. */
void matrix_subtract_row(matrix a, int64_t i, double complex factor, int64_t k, int64_t column);

/* Copies the top left corner that both have. */
void matrix_assign(matrix to, matrix from);

/* Complex division rounds a quotient of reals differently, which would hide a zero pivot. */
static inline double complex quotient_of(double complex a, double complex b) {
    return cimag(b) == 0 ? a / creal(b) : a / b;
}

/* The number of magnitude 1 in the direction of z. */
static inline double complex phase_of(double complex z) { return z == 0 ? 1 : z / cabs(z); }
