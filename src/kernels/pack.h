/* The right-hand matrices of products, in the order that the gemm kernel reads them: panels of
 * `width` columns, each `depth` rows deep, with zeros after the last column. */
#pragma once

#include "base/macros.h"

typedef struct {
    int64_t matrices, depth, columns, width;
    int64_t matrix_step, depth_step, column_step; /* in the plain elements */
} gemm_packing;

/* Floats in one packed matrix. */
static inline int64_t gemm_packed_size(const gemm_packing *p) {
    return p->depth * int_round_up(p->columns, p->width);
}

static inline int64_t gemm_panel_count(const gemm_packing *p) {
    return p->matrices * int_ceil_div(p->columns, p->width);
}

/* Packs a range of panels, counted through all the matrices. */
void gemm_pack(const gemm_packing *p, int64_t first, int64_t end, const float *plain,
               float *packed);
void gemm_unpack(const gemm_packing *p, const float *packed, float *plain);
