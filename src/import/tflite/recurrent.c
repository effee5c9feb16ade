/* Fused LSTMs and RNNs. The products with the input are taken for all steps at once, and the rest
 * is a loop. Float and hybrid cells are the same algebra over different products. */
#include "import/tflite/converters.h"
#include "import/tflite/scan.h"
#include "ops/linalg/mat_mul.h"
#include "ops/lite/lstm_cell.h"

enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, LSTM_GATES };
enum { HIDDEN, CELL };
enum { NO_OPERAND = -LSTM_GATES };

/* One direction of a layer. Each number is the position of the first of a group of operands. */
typedef struct {
    tflite_scan scan;
    int gates;
    int input_weights, state_weights, biases, states;
    int peepholes, projection, norms; /* of an LSTM. The candidate has no peephole */
} layer;

static bool is_integer(const tflite_node *n) { return tflite_is_quantized(node_operand(n, 0)); }

/* An LSTM without an input gate takes one less the forget gate for it. */
static int first_gate(const tflite_node *n, const layer *l) {
    return l->gates == LSTM_GATES && !node_has(n, l->input_weights) ? FORGET_GATE : 0;
}

static ir_value *integer_dense(tflite_node *n, ir_value *rows, int source, int filter,
                               ir_value *bias) {
    lite_product_attrs attrs = tflite_filter_attrs(n, filter);
    attrs.input = node_quant(n, node_operand(n, source));
    attrs.output = (lite_quant){LITE_GATE_SCALE, 0};
    attrs.dtype = source == 0 ? TUFA_I16 : TUFA_I32;
    ir_value *in[] = {rows, node_in(n, filter), bias};
    return ir_result(ir_build(n->b, &op_lite_mat_mul, &attrs, in, bias ? 3 : 2), 0);
}

static ir_value *joined(tflite_node *n, ir_value **parts, int count, int axis) {
    if (count == 1) return parts[0];
    parts[count] = node_int(n, axis);
    return ir_result(ir_build(n->b, &op_concat, NULL, parts, count + 1), 0);
}

/* One operand of every gate, end to end. */
static ir_value *of_every_gate(tflite_node *n, const layer *l, int first) {
    ir_value *parts[LSTM_GATES + 1];
    int count = 0;
    for (int gate = first_gate(n, l); gate < l->gates; gate++)
        parts[count++] = node_in(n, first + gate);
    return joined(n, parts, count, 0);
}

/* Float gates with no layer norm are alike, so one product serves them all. */
static bool gates_are_alike(const tflite_node *n, const layer *l, int weights) {
    for (int gate = first_gate(n, l); gate < l->gates; gate++)
        if (tflite_is_quantized(node_operand(n, weights + gate)) || node_has(n, l->norms + gate))
            return false;
    return !is_integer(n);
}

/* The products of every gate, side by side. `source` is the operand that the rows came from. */
static ir_value *gate_products(tflite_node *n, const layer *l, ir_value *rows, int source) {
    int weights = source == 0 ? l->input_weights : l->state_weights, count = 0;
    if (gates_are_alike(n, l, weights)) {
        ir_value *products = IR_BUILD(n->b, &op_mat_mul, &(mat_mul_attrs){.transpose_b = true},
                                      rows, of_every_gate(n, l, weights));
        return source ? products : EMIT(n, add, products, of_every_gate(n, l, l->biases));
    }
    ir_value *parts[LSTM_GATES + 1];
    for (int gate = first_gate(n, l); gate < l->gates; gate++) {
        bool biased = source == 0 && !node_has(n, l->norms + gate);
        ir_value *bias = biased ? node_in(n, l->biases + gate) : NULL;
        parts[count++] = is_integer(n) ? integer_dense(n, rows, source, weights + gate, bias)
                                       : tflite_dense(n, rows, weights + gate, bias);
    }
    return joined(n, parts, count, 1);
}

static void rnn_step(const tflite_scan *scan, tflite_node *n, ir_value *item, ir_value **states) {
    const layer *l = (const layer *)scan;
    states[HIDDEN] =
        node_activate(n, EMIT(n, add, item, gate_products(n, l, states[HIDDEN], l->states)));
}

static ir_value *row_mean(tflite_node *n, ir_value *x) {
    return EMIT_WITH(n, mean, ATTRS(ATTR("keep_dims", bool, true)), x, node_int(n, 1));
}

static ir_value *open_gate(tflite_node *n, const layer *l, int gate, ir_value *x, ir_value *cell) {
    int peephole = l->peepholes + (gate == OUTPUT_GATE ? gate - 1 : gate);
    if (gate != CANDIDATE && node_has(n, peephole))
        x = EMIT(n, add, x, EMIT(n, mul, cell, node_dequantized(n, peephole)));
    if (node_has(n, l->norms + gate)) {
        x = EMIT(n, sub, x, row_mean(n, x));
        x = EMIT(n, mul, x,
                 EMIT(n, rsqrt, EMIT(n, add, row_mean(n, EMIT(n, square, x)), node_real(n, 1e-8))));
        x = EMIT(n, add, EMIT(n, mul, x, node_in(n, l->norms + gate)),
                 node_in(n, l->biases + gate));
    }
    return gate == CANDIDATE ? node_activate(n, x) : EMIT(n, sigmoid, x);
}

static ir_value *clipped(const tflite_node *n, ir_value *x, float limit) {
    return limit > 0 ? node_clamp(n, x, -limit, limit) : x;
}

static void float_lstm_step(tflite_node *n, const layer *l, ir_value *sums, ir_value **states) {
    int first = first_gate(n, l);
    void *attrs =
        node_attrs(n, &op_split, false, ATTRS(ATTR("num_split", int64_t, LSTM_GATES - first)));
    ir_op *split = ir_build(n->b, &op_split, attrs, (ir_value *[]){node_int(n, 1), sums}, 2);
    ir_value *gates[LSTM_GATES] = {0}, *cell = states[CELL];
    for (int gate = first; gate < OUTPUT_GATE; gate++)
        gates[gate] = open_gate(n, l, gate, ir_result(split, gate - first), cell);
    if (first != INPUT_GATE) gates[INPUT_GATE] = EMIT(n, sub, node_real(n, 1), gates[FORGET_GATE]);
    cell = EMIT(n, add, EMIT(n, mul, cell, gates[FORGET_GATE]),
                EMIT(n, mul, gates[CANDIDATE], gates[INPUT_GATE]));
    states[CELL] = cell = clipped(n, cell, n->options->cell_clip);

    ir_value *emitted = open_gate(n, l, OUTPUT_GATE, ir_result(split, OUTPUT_GATE - first), cell);
    states[HIDDEN] = EMIT(n, mul, emitted, node_activate(n, cell));
    if (!node_has(n, l->projection)) return;
    ir_value *projected =
        tflite_dense(n, states[HIDDEN], l->projection, node_optional(n, l->projection + 1));
    states[HIDDEN] = clipped(n, projected, n->options->projection_clip);
}

/* The converter notes the scale of the hidden state on the last of five spare tensors. */
static const tflite_tensor *hidden_note(const tflite_node *n) {
    return n->op->intermediates.count == 5 ? n->op->intermediates.items[4] : NULL;
}

static void lstm_step(const tflite_scan *scan, tflite_node *n, ir_value *item, ir_value **states) {
    const layer *l = (const layer *)scan;
    ir_value *from_state = gate_products(n, l, states[HIDDEN], l->states);
    if (!is_integer(n)) {
        float_lstm_step(n, l, EMIT(n, add, item, from_state), states);
        return;
    }
    lite_lstm_cell_attrs attrs = {node_quant(n, node_operand(n, l->states + CELL)).scale,
                                  n->options->cell_clip, node_quant(n, hidden_note(n))};
    ir_op *cell = ir_build(n->b, &op_lite_lstm_cell, &attrs,
                           (ir_value *[]){item, from_state, states[CELL]}, 3);
    states[HIDDEN] = ir_result(cell, 0), states[CELL] = ir_result(cell, 1);
}

static bool is_sequence(const tflite_node *n) {
    return n->op->code != TFLITE_LSTM && n->op->code != TFLITE_RNN;
}

/* From the op's order of time and batch to time first, or back. */
static ir_value *time_first(const tflite_node *n, ir_value *x) {
    return n->options->time_major ? x : EMIT(n, transpose, x, NODE_INTS(n, 1, 0, 2));
}

static ir_value *run_sequence(tflite_node *n, const layer *l, ir_value **states) {
    ir_value *x = time_first(n, node_in(n, 0));
    ir_value *rows = NODE_RESHAPE(n, x, node_int(n, -1), node_dim(n, x, 2));
    ir_value *products = gate_products(n, l, rows, 0);
    ir_value *steps =
        NODE_RESHAPE(n, products, node_dim(n, x, 0), node_dim(n, x, 1), node_dim(n, products, 1));
    return time_first(n, tflite_scan_over(&l->scan, n, steps, states));
}

/* The states stay in their tensors from one run to the next. */
static ir_value *run_layer(tflite_node *n, const layer *l) {
    ir_value *x = node_in(n, 0), *weights = node_in(n, l->state_weights + l->gates - 1);
    ir_value *batch = node_dim(n, x, is_sequence(n) && n->options->time_major);
    ir_value *states[SCAN_MAX_STATES] = {0}, *y;
    for (int i = 0; i < l->scan.state_count; i++)
        states[i] =
            NODE_RESHAPE(n, node_in(n, l->states + i), batch, node_dim(n, weights, i == HIDDEN));
    if (is_sequence(n)) {
        y = run_sequence(n, l, states);
    } else {
        l->scan.step(&l->scan, n, gate_products(n, l, x, 0), states);
        y = states[HIDDEN];
    }
    for (int i = 0; i < l->scan.state_count; i++) {
        const tflite_tensor *t = node_operand(n, l->states + i);
        if (t->is_variable) tflite_write_state(n->b, t, states[i]);
    }
    return y;
}

static bool has_any(const tflite_node *n, int first, int count) {
    while (count > 0 && !node_has(n, first)) first++, count--;
    return count > 0;
}

static void run_both_ways(tflite_node *n, layer forward, layer backward, int auxiliary) {
    if (is_integer(n)) n->declined = "on quantized numbers";
    if (has_any(n, auxiliary, n->op->in.count - auxiliary)) n->declined = "with an auxiliary input";
    if (n->declined) return;
    backward.scan.backward = true;
    n->out[0] = run_layer(n, &forward);
    n->out[1] = run_layer(n, &backward);
    if (n->options->merge_outputs)
        n->out[0] = EMIT(n, concat, n->out[0], n->out[1], node_int(n, 2));
}

static layer lstm_layer(int first, int states, int norms) {
    return (layer){.scan = {.step = lstm_step, .state_count = 2},
                   .gates = LSTM_GATES,
                   .input_weights = first,
                   .state_weights = first + 4,
                   .peepholes = first + 8,
                   .biases = first + 11,
                   .projection = first + 15,
                   .states = states,
                   .norms = norms};
}

void tflite_lstm(tflite_node *n) {
    layer l = lstm_layer(1, 18, 20);
    bool has_extras =
        has_any(n, l.peepholes, 3) || node_has(n, l.projection) || has_any(n, l.norms, LSTM_GATES);
    if (n->options->variant) n->declined = "in its basic or diagonal form";
    else if (is_integer(n) && (has_extras || !hidden_note(n)))
        n->declined =
            "in integers, with peepholes, a projection, layer normalization or 8-bit gates";
    else n->out[0] = run_layer(n, &l);
}

void tflite_bidirectional_lstm(tflite_node *n) {
    run_both_ways(n, lstm_layer(1, 35, NO_OPERAND), lstm_layer(18, 37, NO_OPERAND), 39);
}

static layer rnn_layer(int first) {
    return (layer){.scan = {.step = rnn_step, .state_count = 1},
                   .gates = 1,
                   .input_weights = first,
                   .state_weights = first + 1,
                   .biases = first + 2,
                   .states = first + 3,
                   .norms = NO_OPERAND};
}

void tflite_rnn(tflite_node *n) {
    layer l = rnn_layer(1);
    if (is_integer(n)) n->declined = "on quantized numbers";
    else n->out[0] = run_layer(n, &l);
}

void tflite_bidirectional_rnn(tflite_node *n) { run_both_ways(n, rnn_layer(1), rnn_layer(5), 9); }
