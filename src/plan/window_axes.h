/* A window's geometry as float and integer kernels take it. */
#pragma once

#include "ir/ir.h"
#include "kernels/kernels.h"
#include "ops/nn/window.h"

/* Of a sound convolution on floats, or a pool that keeps its channels. A transposed convolution's
 * window slides over its result. */
window_geometry plan_window_of(const ir_op *op);

/* False if a stride, a dilation or the padding dwarfs the image. Kernels form the offsets of places
 * outside it, and those could overflow. */
bool plan_window_stays_near(const window_geometry *g);
/* False if the patches of a transposed convolution would dwarf its result. */
bool plan_patches_are_few(const window_geometry *g);

/* Kernels work along the width, so a sequence that stands on end is laid on its side. */
void plan_window_axes(const window_geometry *g, kernel_axis *y, kernel_axis *x);

/* The most places of a window that are inside the image. */
static inline double plan_taps_inside(const kernel_axis *y, const kernel_axis *x) {
    return (double)int_min(y->window, y->input) * (double)int_min(x->window, x->input);
}
