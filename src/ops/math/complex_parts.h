#pragma once

#include "ops/ops.h"

/* Of Complex, ComplexAbs, Real, Imag and Angle. */
typedef struct {
    tufa_dtype Tout;
} complex_attrs;
