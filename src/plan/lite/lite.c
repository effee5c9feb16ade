#include "plan/lite/lite.h"

#include <math.h>

#include "ops/ops.h"

static const struct {
    const op_def *def;
    plan_lowering *lower;
} lowerings[] = {
    {&op_lite_mat_mul, lower_lite_mat_mul},
    {&op_lite_conv2d, lower_lite_conv},
    {&op_lite_depthwise_conv2d, lower_lite_depthwise},
    {&op_lite_transposed_conv2d, lower_lite_transposed_conv},
    {&op_lite_resize_bilinear, lower_lite_resize},
    {&op_lite_pool, lower_lite_pool},
    {&op_lite_reduce, lower_lite_reduce},
    {&op_lite_lstm_cell, lower_lite_lstm_cell},
    {&op_lite_binary, lower_lite_binary},
    {&op_lite_normalize, lower_lite_softmax},
    {&op_lite_table, lower_lite_table},
    {&op_lite_quantize, lower_lite_conversion},
    {&op_lite_dequantize, lower_lite_conversion},
};

static bool has_empty_tensor(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (!shape_count(&op->in[i]->type.shape)) return true;
    return !shape_count(&op->out->type.shape);
}

plan_lowering *lite_lowering_of(const ir_op *op) {
    for (size_t i = 0; i < COUNT_OF(lowerings); i++)
        if (lowerings[i].def == op->def && !has_empty_tensor(op)) return lowerings[i].lower;
    return NULL;
}

static int_type type_of(tufa_dtype dtype) {
    return dtype == TUFA_I8    ? INT_I8
           : dtype == TUFA_U8  ? INT_U8
           : dtype == TUFA_I16 ? INT_I16
                               : INT_I32;
}

tufa_status *lite_plan_input(planner *p, const ir_value *value, int64_t zero_point,
                             lite_input *out) {
    out->array = (int_array){NULL, shape_count(&value->type.shape), type_of(value->type.dtype),
                             (int32_t)zero_point};
    return plan_read(p, value, &out->ref);
}

int_encoding lite_encoding(tufa_dtype dtype, lite_quant quant, int activation) {
    lite_range range = lite_activation_range(activation, dtype, quant);
    return (int_encoding){type_of(dtype), (int32_t)quant.zero_point, (int32_t)range.low,
                          (int32_t)range.high};
}

bool lite_multiplier_fits(fixed_multiplier m, double largest) {
    if (m.mantissa < 0) return false;
    return m.shift >= 0 ||
           fmin(largest, 0x1p31) * 0x1p-31 * m.mantissa + (1 << (-m.shift - 1)) + 1 < INT32_MAX;
}
