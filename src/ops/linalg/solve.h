#pragma once

#include <stdbool.h>

/* Of MatrixInverse, MatrixSolve and MatrixTriangularSolve, which alone has `lower`. */
typedef struct {
    bool adjoint, lower;
} solve_attrs;
