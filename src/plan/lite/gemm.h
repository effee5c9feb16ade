/* The step under quantized matrix products and dense convolutions. A unit is a block of one
 * product, which first gathers its rows into the thread's scratch room. */
#pragma once

#include "plan/gemm_batch.h"
#include "plan/lite/product.h"

typedef struct {
    product_operands operands;
    int_windows windows; /* the geometry */
    gemm_batch batch; /* whose `a_strides` count rows */
    int64_t channel_stride; /* for products that each have their own channels of the input */
    int64_t rows, sample_rows; /* of one product; and that share a hybrid op's scale */
    int64_t block_rows, block_columns, row_blocks, column_blocks; /* chosen by lite_gemm_plan */
} lite_gemm;

/* For operands that are planned. `g` is in the plan's arena. */
tufa_status *lite_gemm_plan(planner *p, const ir_op *op, lite_gemm *g);
