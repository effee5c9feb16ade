/* Ops on quantized numbers, other than products and pools. */
#include "import/tflite/converters.h"
#include "ops/lite/binary.h"
#include "ops/lite/normalize.h"
#include "ops/lite/quantize.h"
#include "ops/lite/reduce.h"
#include "ops/lite/unary.h"

static lite_quant operand_quant(const tflite_node *n, int index) {
    return node_quant(n, node_operand(n, index));
}
static lite_quant result_quant(const tflite_node *n) { return node_quant(n, node_result(n, 0)); }

static void apply_unary(tflite_node *n, int function) {
    lite_unary_attrs attrs = {function,        n->rule->activation, operand_quant(n, 0),
                              result_quant(n), n->options->alpha,   node_result(n, 0)->dtype};
    n->out[0] = IR_BUILD(n->b, &op_lite_unary, &attrs, node_in(n, 0));
}

void tflite_quantized_unary(tflite_node *n) {
    bool approximates = n->rule->function == LITE_GELU && n->options->approximate;
    apply_unary(n, approximates ? LITE_GELU_TANH : n->rule->function);
}

void tflite_quantize(tflite_node *n) {
    const tflite_tensor *y = node_result(n, 0);
    lite_quantize_attrs attrs = {y->scales, y->zero_points, y->quantized_axis, y->dtype};
    if (node_operand(n, 0)->dtype != TUFA_F32) apply_unary(n, LITE_REQUANTIZE);
    else n->out[0] = IR_BUILD(n->b, &op_lite_quantize, &attrs, node_in(n, 0));
}

void tflite_dequantize(tflite_node *n) {
    if (node_operand(n, 0)->dtype != TUFA_F16) n->out[0] = node_dequantized(n, 0);
    else n->out[0] = node_cast(n, node_in(n, 0), TUFA_F32);
}

void tflite_quantized_binary(tflite_node *n) {
    lite_binary_attrs attrs = {n->rule->function,   (int)n->options->activation,
                               operand_quant(n, 0), operand_quant(n, 1),
                               result_quant(n),     false};
    int exponent;
    attrs.by_shifts = n->options->by_shifts && node_result(n, 0)->dtype == TUFA_I16 &&
                      lite_is_power_of_two(attrs.x.scale, &exponent) &&
                      lite_is_power_of_two(attrs.y.scale, &exponent) &&
                      lite_is_power_of_two(attrs.output.scale, &exponent);
    n->out[0] = IR_BUILD(n->b, &op_lite_binary, &attrs, node_in(n, 0), node_in(n, 1));
}

/* LiteRT compares int16 numbers as they are stored. */
static ir_value *comparable(tflite_node *n, int index) {
    if (node_operand(n, index)->dtype == TUFA_I16) return node_in(n, index);
    lite_unary_attrs attrs = {.function = LITE_COMPARABLE,
                              .input = operand_quant(n, index),
                              .output = {1, 0},
                              .dtype = TUFA_I32};
    return IR_BUILD(n->b, &op_lite_unary, &attrs, node_in(n, index));
}

void tflite_quantized_compare(tflite_node *n) {
    n->out[0] = IR_BUILD(n->b, n->rule->op, NULL, comparable(n, 0), comparable(n, 1));
}

void tflite_quantized_normalize(tflite_node *n) {
    int function = n->rule->function;
    lite_normalize_attrs attrs = {function, operand_quant(n, 0),
                                  function == LITE_SOFTMAX ? n->options->beta : 1,
                                  node_result(n, 0)->dtype};
    if (n->options->activation) n->declined = "with a fused activation";
    else n->out[0] = IR_BUILD(n->b, &op_lite_normalize, &attrs, node_in(n, 0));
}

void tflite_quantized_reduce(tflite_node *n) {
    lite_reduce_attrs attrs = {n->rule->function, operand_quant(n, 0), result_quant(n),
                               n->options->keep_dims};
    n->out[0] = IR_BUILD(n->b, &op_lite_reduce, &attrs, node_in(n, 0), node_in(n, 1));
}

void tflite_quantized_resize(tflite_node *n) {
    n->out[0] = EMIT_WITH_OPTIONS(n, lite_resize_bilinear, node_in(n, 0), node_in(n, 1));
}
