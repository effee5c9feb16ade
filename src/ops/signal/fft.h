#pragma once

#include "ops/ops.h"

/* Of RFFT, RFFT2D and RFFT3D. */
typedef struct {
    tufa_dtype Tcomplex;
} rfft_attrs;

/* Of their inverses. */
typedef struct {
    tufa_dtype Treal;
} irfft_attrs;
