/* Lowerings of the Lite ops. Their results equal the reference kernels' bit for bit, and each hands
 * an op to its reference kernel where that cannot be promised. No operand or result is empty. */
#pragma once

#include "kernels/integer.h"
#include "ops/lite/quant.h"
#include "ops/nn/window.h"
#include "plan/lower.h"
#include "plan/window_axes.h"

tufa_status *lower_lite_mat_mul(planner *p, const ir_op *op);
tufa_status *lower_lite_conv(planner *p, const ir_op *op);
tufa_status *lower_lite_depthwise(planner *p, const ir_op *op);
tufa_status *lower_lite_transposed_conv(planner *p, const ir_op *op);
tufa_status *lower_lite_resize(planner *p, const ir_op *op);
tufa_status *lower_lite_pool(planner *p, const ir_op *op);
tufa_status *lower_lite_reduce(planner *p, const ir_op *op);
tufa_status *lower_lite_lstm_cell(planner *p, const ir_op *op);
tufa_status *lower_lite_binary(planner *p, const ir_op *op);
tufa_status *lower_lite_softmax(planner *p, const ir_op *op);
tufa_status *lower_lite_table(planner *p, const ir_op *op);
tufa_status *lower_lite_conversion(planner *p, const ir_op *op);

/* A quantized value as a kernel reads it; `array` has no data until a run gives it some. */
typedef struct {
    plan_ref ref;
    int_array array;
} lite_input;

tufa_status *lite_plan_input(planner *p, const ir_value *value, int64_t zero_point,
                             lite_input *out);

static inline int_array lite_input_array(const lite_input *input, const plan_frame *frame) {
    int_array array = input->array;
    array.data = frame->memory[input->ref];
    return array;
}

/* One of the equal parts of the input, such as an image of a batch, and all that follows it. */
static inline int_array lite_input_from(const lite_input *input, const plan_frame *frame,
                                        int64_t first) {
    int_array array = lite_input_array(input, frame);
    array.data = (const char *)array.data + first * int_type_size(array.type);
    array.count -= first;
    return array;
}

int_encoding lite_encoding(tufa_dtype dtype, lite_quant quant, int activation);

/* True if kernels can apply the multiplier to every number up to this size. */
bool lite_multiplier_fits(fixed_multiplier m, double largest);

static inline int_multiplier lite_multiplier(fixed_multiplier m) {
    return (int_multiplier){m.mantissa, m.shift};
}

static inline const integer_kernels *lite_kernels(const planner *p) {
    return p->plan->target.kernels->integer;
}
