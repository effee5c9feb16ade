/* The step under matrix products and dense convolutions: a batch of products, cut into blocks. */
#pragma once

#include "kernels/pack.h"
#include "plan/epilogue.h"
#include "plan/gemm_batch.h"

enum {
    GEMM_ROW_AXES = 4, /* a 3-D convolution's batch, depth, height and width */
    GEMM_MACS_PER_CYCLE = 14,
};

typedef struct {
    plan_ref a;
    /* The rows of a product are the points of a box, with a stride in `a` for each axis. */
    int64_t row_counts[GEMM_ROW_AXES], row_strides[GEMM_ROW_AXES];
    const int64_t *taps; /* as in gemm_block; NULL for one run */
    int64_t tap_count;
    const ir_value *weights;
    gemm_packing packing; /* `width` is filled in, as is `is_sparse` */
    bool is_sparse;
    gemm_batch batch; /* all zeros for one product */
    plan_epilogue epilogue;
    int64_t pixel_step; /* between the rows or pixels of `a`; 0 if it has none */
} gemm_spec;

tufa_status *gemm_plan(planner *p, const ir_op *op, const gemm_spec *spec);

/* Constant weights are packed once, and others by a step. */
tufa_status *gemm_plan_weights(planner *p, const ir_op *op, const ir_value *weights,
                               const gemm_packing *packing, plan_ref *out);

/* Packs constant weights for the sparse kernel if that is quicker, and gives the share of them that
 * are not zeros. Otherwise it gives 1, and does nothing. */
tufa_status *gemm_plan_sparse_weights(planner *p, const gemm_spec *spec, double *density,
                                      plan_ref *out);
