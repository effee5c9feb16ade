/* Float functions that TensorFlow spells with several ops. */
#include <math.h>

#include "import/tflite/converters.h"

void tflite_div(tflite_node *n) {
    const op_def *def =
        dtype_in(node_operand(n, 0)->dtype, DTYPES_INTEGER) ? &op_div : &op_real_div;
    n->out[0] = node_activate(n, IR_BUILD(n->b, def, NULL, node_in(n, 0), node_in(n, 1)));
}

void tflite_clamp(tflite_node *n) {
    lite_bounds bounds = lite_activation_bounds(n->rule->activation);
    n->out[0] = node_clamp(n, node_in(n, 0), bounds.low, bounds.high);
}

void tflite_prelu(tflite_node *n) {
    ir_value *x = node_in(n, 0);
    ir_value *negative = EMIT(n, mul, EMIT(n, minimum, x, node_real(n, 0)), node_in(n, 1));
    n->out[0] = EMIT(n, add, EMIT(n, relu, x), negative);
}

void tflite_hard_swish(tflite_node *n) {
    ir_value *x = node_in(n, 0), *ramp = EMIT(n, relu6, EMIT(n, add, x, node_real(n, 3)));
    n->out[0] = EMIT(n, mul, EMIT(n, mul, x, ramp), node_real(n, 1.0 / 6));
}

void tflite_gelu(tflite_node *n) {
    ir_value *x = node_in(n, 0), *gate;
    if (n->options->approximate) {
        ir_value *cube = EMIT(n, mul, EMIT(n, square, x), x);
        ir_value *inner = EMIT(n, add, x, EMIT(n, mul, cube, node_real(n, 0.044715)));
        gate = EMIT(n, tanh, EMIT(n, mul, inner, node_real(n, M_2_SQRTPI * M_SQRT1_2)));
        gate = EMIT(n, add, gate, node_real(n, 1));
    } else {
        gate = EMIT(n, erfc, EMIT(n, mul, x, node_real(n, -M_SQRT1_2)));
    }
    n->out[0] = EMIT(n, mul, EMIT(n, mul, x, node_real(n, 0.5)), gate);
}

void tflite_softmax(tflite_node *n) {
    ir_value *x = node_in(n, 0);
    if (n->options->beta != 1) x = EMIT(n, mul, x, node_real(n, n->options->beta));
    n->out[0] = EMIT(n, softmax, x);
}

void tflite_l2_normalize(tflite_node *n) {
    ir_value *x = node_in(n, 0);
    ir_value *sum = EMIT_WITH(n, sum, ATTRS(ATTR("keep_dims", bool, true)), EMIT(n, square, x),
                              node_int(n, -1));
    ir_value *norm = EMIT(n, maximum, EMIT(n, sqrt, sum), node_real(n, 1e-6));
    n->out[0] = node_activate(n, EMIT(n, real_div, x, norm));
}
