/* What quantized matrix products and convolutions share: their operands, and how sums become
 * results. */
#pragma once

#include "kernels/int_pack.h"
#include "ops/lite/product.h"
#include "plan/lite/lite.h"

typedef struct {
    lite_input input;
    plan_ref sample_scales; /* of a hybrid op */
    int_packing packing;
    plan_ref filter, out;
    int_finish finish;
    int64_t channels;
} product_operands;

/* Fills in `finish`, `channels` and the packing's form, for sums of `terms` products. No step is
 * added, and if the kernels cannot give the exact results, *takes is false. */
tufa_status *product_prepare(planner *p, const ir_op *op, int64_t terms, product_operands *o,
                             bool *takes);

/* Adds any steps that quantize the input and pack the filter, of which the caller has given the
 * sizes and steps in `packing`. */
tufa_status *product_plan(planner *p, const ir_op *op, int64_t sample_size, product_operands *o);

/* Quantizes each sample of a hybrid op's input, and notes its scale. */
tufa_status *product_plan_samples(planner *p, const ir_op *op, int64_t sample_size,
                                  product_operands *o);

static inline int_filter product_filter(const product_operands *o, const plan_frame *frame,
                                        int64_t panel) {
    return (int_filter){(const int8_t *)frame->memory[o->filter] +
                            panel * int_panel_size(&o->packing),
                        o->packing.zero_point, o->packing.in_quads};
}

/* An estimate of the cycles that finishing one result takes. */
double product_finish_cycles(const product_operands *o);
