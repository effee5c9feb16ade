/* The gradients of determinants and of a matrix's factors. */
#include "ops/grad.h"
#include "ops/linalg/einsum.h"
#include "ops/linalg/factor_ops.h"
#include "ops/linalg/mat_mul.h"
#include "ops/linalg/solve.h"

#define AS_ROW(vectors) MAKE(expand_dims, vectors, INT32(-2))
#define AS_COLUMN(vectors) MAKE(expand_dims, vectors, INT32(-1))

static ir_value *adjoint(op_grad *g, ir_value *a) {
    return CONJ(MAKE_WITH(einsum, &(einsum_attrs){str_of("...ij->...ji")}, a));
}

static ir_value *plus_adjoint(op_grad *g, ir_value *a) { return PLUS(a, adjoint(g, a)); }

/* The lower triangle, with half of the diagonal. */
static ir_value *lower_half(op_grad *g, ir_value *a) {
    ir_value *diagonal = MAKE(matrix_band_part, a, INT32(0), INT32(0));
    return MINUS(MAKE(matrix_band_part, a, INT32(-1), INT32(0)), TIMES(diagonal, NUMBER(0.5)));
}

/* Divides element i, j by the step from value i to value j; zero where they are equal. */
static ir_value *over_gaps(op_grad *g, ir_value *a, ir_value *values) {
    return MAKE(div_no_nan, a, MINUS(AS_ROW(values), AS_COLUMN(values)));
}

/* False, having failed, if the matrix is complex. */
static bool is_real(op_grad *g) {
    return !dtype_in(g->x[0]->type.dtype, DTYPES_COMPLEX) ||
           grad_refuse(g, "this op has no gradient for complex numbers");
}

void determinant_grad(op_grad *g) {
    bool logarithm = g->op->def == &op_log_matrix_determinant;
    if (logarithm && !is_real(g)) return;
    ir_value *d = logarithm ? grad_incoming(g, 1) : TIMES(g->dy[0], CONJ(g->op->out));
    g->dx[0] = TIMES(AS_COLUMN(AS_COLUMN(d)),
                     MAKE_WITH(matrix_inverse, &(solve_attrs){.adjoint = true}, g->x[0]));
}

/* As in TensorFlow, the two triangles share it, though only the lower one is read. */
void cholesky_grad(op_grad *g) {
    const solve_attrs back = {.adjoint = true, .lower = true};
    ir_value *l = g->op->out,
             *d = plus_adjoint(g, lower_half(g, PRODUCT(l, true, g->dy[0], false)));
    d = adjoint(g, MAKE_WITH(matrix_triangular_solve, &back, l, d));
    g->dx[0] = TIMES(MAKE_WITH(matrix_triangular_solve, &back, l, d), NUMBER(0.5));
}

/* The solver refuses a matrix that is wider than it is tall. */
void qr_grad(op_grad *g) {
    if (!is_real(g)) return;
    if (((const qr_attrs *)g->op->attrs)->full_matrices) {
        grad_refuse(g, "full matrices have no gradient");
        return;
    }
    ir_value *q = &g->op->out[0], *r = &g->op->out[1], *dq = grad_incoming(g, 0);
    ir_value *m = MINUS(PRODUCT(r, false, grad_incoming(g, 1), true), PRODUCT(dq, true, q, false));
    ir_value *d = PLUS(dq, PRODUCT(q, false, plus_adjoint(g, lower_half(g, m)), false));
    g->dx[0] = adjoint(g, MAKE_WITH(matrix_triangular_solve, &(solve_attrs){0}, r, adjoint(g, d)));
}

/* What the gradient `d` of the singular vectors `u` adds to the matrix, before its product with the
 * other vectors: a turn within their span, and a part outside it. */
static ir_value *of_singular_vectors(op_grad *g, ir_value *s, ir_value *u, ir_value *d) {
    ir_value *within = PRODUCT(u, true, d, false);
    ir_value *turn = over_gaps(g, MINUS(within, adjoint(g, within)), MAKE(square, s));
    ir_value *outside = MINUS(d, PRODUCT(u, false, within, false));
    return PLUS(TIMES(PRODUCT(u, false, turn, false), AS_ROW(s)),
                MAKE(div_no_nan, outside, AS_ROW(s)));
}

void svd_grad(op_grad *g) {
    const svd_attrs *attrs = g->op->attrs;
    if (!is_real(g)) return;
    if (attrs->compute_uv && attrs->full_matrices && !grad_of_first_only(g)) return;
    ir_op *thin = ir_build(g->b, &op_svd, &(svd_attrs){.compute_uv = true}, g->x, 1);
    ir_value *s = ir_result(thin, 0), *u = ir_result(thin, 1), *v = ir_result(thin, 2);
    ir_value *left = TIMES(u, AS_ROW(grad_incoming(g, 0)));
    if (attrs->compute_uv && g->dy[1]) left = PLUS(left, of_singular_vectors(g, s, u, g->dy[1]));
    g->dx[0] = PRODUCT(left, false, v, true);
    if (attrs->compute_uv && g->dy[2])
        g->dx[0] = PLUS(g->dx[0], PRODUCT(u, false, of_singular_vectors(g, s, v, g->dy[2]), true));
}

void eig_grad(op_grad *g) {
    if (!is_real(g)) return;
    ir_op *whole = ir_build(g->b, &op_self_adjoint_eig, &(eig_attrs){true}, g->x, 1);
    ir_value *v = ir_result(whole, 1), *left = TIMES(v, AS_ROW(grad_incoming(g, 0)));
    if (((const eig_attrs *)g->op->attrs)->compute_v && g->dy[1]) {
        ir_value *turn = over_gaps(g, PRODUCT(v, true, g->dy[1], false), g->op->out);
        left = PLUS(left, PRODUCT(v, false, turn, false));
    }
    g->dx[0] = lower_half(g, plus_adjoint(g, PRODUCT(left, false, v, true)));
}
