/* SVDF: each filter remembers its last few products with the input, and weighs those by their age.
 * A unit is the sum of `rank` filters. */
#include "import/tflite/converters.h"
#include "ops/lite/unary.h"

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, STATE };

static float scale_of(const tflite_node *n, int index) {
    return node_quant(n, node_operand(n, index)).scale;
}

/* LiteRT works out both ratios of scales in float. */
static ir_value *integer_features(tflite_node *n) {
    const float unit = 1;
    lite_product_attrs attrs = {.input = node_quant(n, node_operand(n, INPUT)),
                                .output = {unit, 0},
                                .filter_scales = {1, &unit},
                                .dtype = TUFA_I16};
    attrs.input.scale = attrs.input.scale * scale_of(n, FEATURE_WEIGHTS) / scale_of(n, STATE);
    return IR_BUILD(n->b, &op_lite_mat_mul, &attrs, node_in(n, INPUT), node_in(n, FEATURE_WEIGHTS));
}

/* LiteRT insists on RELU here, but leaves it to the range of the result. */
static ir_value *integer_result(tflite_node *n, ir_value *sums) {
    lite_quant result = node_quant(n, node_result(n, 0));
    lite_unary_attrs attrs = {
        .function = LITE_REQUANTIZE,
        .input = {scale_of(n, STATE) * scale_of(n, TIME_WEIGHTS) / result.scale, 0},
        .output = {1, result.zero_point},
        .dtype = TUFA_I8};
    return IR_BUILD(n->b, &op_lite_unary, &attrs, sums);
}

/* Shifts the newest products into the state, and gives that as [batch, filters, age]. */
static ir_value *remember(tflite_node *n, ir_value *products) {
    ir_value *weights = node_in(n, TIME_WEIGHTS);
    ir_value *memory = NODE_RESHAPE(n, node_in(n, STATE), node_dim(n, products, 0),
                                    node_dim(n, weights, 0), node_dim(n, weights, 1));
    memory =
        EMIT(n, concat, EMIT(n, slice, memory, NODE_INTS(n, 0, 0, 1), NODE_INTS(n, -1, -1, -1)),
             EMIT(n, expand_dims, products, node_int(n, 2)), node_int(n, 2));
    const tflite_tensor *state = node_operand(n, STATE);
    if (state->is_variable)
        tflite_write_state(n->b, state,
                           NODE_RESHAPE(n, memory, node_dim(n, products, 0), node_int(n, -1)));
    return memory;
}

/* In the dtype of the sums. A hybrid op takes them as symmetric int8, whatever the file says. */
static ir_value *time_weights(tflite_node *n, bool is_integer) {
    ir_value *weights = node_in(n, TIME_WEIGHTS);
    if (is_integer) return node_cast(n, weights, TUFA_I32);
    if (!tflite_is_quantized(node_operand(n, TIME_WEIGHTS))) return weights;
    return EMIT(n, mul, node_cast(n, node_cast(n, weights, TUFA_I8), TUFA_F32),
                node_real(n, scale_of(n, TIME_WEIGHTS)));
}

void tflite_svdf(tflite_node *n) {
    const bool is_integer = tflite_is_quantized(node_operand(n, INPUT));
    if (is_integer && node_operand(n, STATE)->dtype != TUFA_I16) {
        n->declined = "with an 8-bit state";
        return;
    }
    ir_value *memory =
        remember(n, is_integer ? integer_features(n)
                               : tflite_dense(n, node_in(n, INPUT), FEATURE_WEIGHTS, NULL));
    ir_value *terms = EMIT(n, mul, is_integer ? node_cast(n, memory, TUFA_I32) : memory,
                           time_weights(n, is_integer));
    terms = NODE_RESHAPE(n, terms, node_dim(n, terms, 0), node_int(n, -1),
                         node_int(n, n->options->rank), node_dim(n, terms, 2));
    ir_value *sums = EMIT(n, sum, terms, NODE_INTS(n, 2, 3));
    if (node_has(n, BIAS)) sums = EMIT(n, add, sums, node_in(n, BIAS));
    n->out[0] = is_integer ? integer_result(n, sums) : node_activate(n, sums);
}
