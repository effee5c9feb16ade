/* What the ops that factor a matrix share with their gradients. */
#pragma once

#include "ir/op_def.h"

typedef struct {
    bool full_matrices;
} qr_attrs;

typedef struct {
    bool compute_uv, full_matrices;
} svd_attrs;

typedef struct {
    bool compute_v;
} eig_attrs;

void cholesky_grad(op_grad *g);
void determinant_grad(op_grad *g);
void qr_grad(op_grad *g);
void svd_grad(op_grad *g);
void eig_grad(op_grad *g);
