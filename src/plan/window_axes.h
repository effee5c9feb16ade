/* A window's geometry as float and integer kernels take it. */
#pragma once

#include "kernels/kernels.h"
#include "ops/nn/window.h"

/* Kernels work along the width, so a sequence that stands on end is laid on its side. */
void plan_window_axes(const window_geometry *g, kernel_axis *y, kernel_axis *x);
