/* Ops on eight-bit codes whose result keeps the operand's range. */
#include "ops/nn/window.h"
#include "ops/quantize/codes.h"

enum { CODES, MIN, MAX };

#define OPERANDS CODE_BYTES("input"), CODE_RANGE("min_input", "max_input")
#define RESULTS(codes, min, max) OP_ARGS(CODE_BYTES(codes), CODE_RANGE(min, max))

static tufa_status *relu_eval(op_call *call) {
    code_range r = code_range_at(call, CODES, MIN);
    int64_t low = (int64_t)code_clamp(r, code_nearest(r, 0)), high = UINT8_MAX;
    if (call->op->def == &op_quantized_relu6) high = (int64_t)code_clamp(r, code_nearest(r, 6));
    const uint8_t *x = call->in[CODES].data;
    uint8_t *y = call->out[CODES].data;
    for (int64_t i = 0; i < call->in[CODES].count; i++)
        y[i] = (uint8_t)int_min(int_max(x[i], low), high);
    code_range_output(call, r.min, r.max);
    return NULL;
}

#define RELU                                                                 \
    .inputs = OP_ARGS(OPERANDS),                                             \
    .outputs = RESULTS("activations", "min_activations", "max_activations"), \
    .traits = OP_ANY_RANK, .shape = code_same_shape, .eval = relu_eval

const op_def op_quantized_relu = {.name = "QuantizedRelu", RELU};
const op_def op_quantized_relu6 = {.name = "QuantizedRelu6", RELU};

static tufa_status *pool_shape(const op_types *t) {
    window_geometry g;
    TRY(op_expect_shape(t, CODES, &SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN)));
    TRY(window_resolve(t->attrs, &t->in[CODES].shape, NULL, &g));
    t->out[CODES].shape = window_output_shape(&g, g.channels);
    return NULL;
}

static tufa_status *pool_eval(op_call *call) {
    const uint8_t *x = call->in[CODES].data;
    uint8_t *y = call->out[CODES].data;
    bool is_max = call->op->def == &op_quantized_max_pool;
    window_geometry g;
    window_walk w;
    TRY(window_resolve(call->attrs, &call->in[CODES].shape, NULL, &g));
    TRY(window_walk_start(&g, call->scratch, &w));
    while (window_next(&w)) {
        for (int64_t c = 0; c < g.channels; c++) {
            int64_t sum = 0, largest = 0;
            WINDOW_EACH_TAP(tap, &w) {
                uint8_t code = x[tap->pixel * g.channels + c];
                sum += code, largest = int_max(largest, code);
            }
            *y++ = (uint8_t)(is_max ? largest : sum / int_max(w.tap_count, 1));
        }
        TRY(caps_check_time());
    }
    code_range r = code_range_at(call, CODES, MIN);
    code_range_output(call, r.min, r.max);
    return NULL;
}

#define POOL                                                                               \
    .inputs = OP_ARGS(OPERANDS), .outputs = RESULTS("output", "min_output", "max_output"), \
    .attrs = OP_ATTRS(window_attrs, WINDOW_PLAIN, OP_ATTR(window_attrs, ksize)),           \
    .traits = OP_SYMBOLIC, .shape = pool_shape, .eval = pool_eval

const op_def op_quantized_max_pool = {.name = "QuantizedMaxPool", POOL};
const op_def op_quantized_avg_pool = {.name = "QuantizedAvgPool", POOL};

static void reshape_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    results[CODES] = IR_BUILD(b, &op_reshape, NULL, op->in[0], op->in[1]);
    results[MIN] = op->in[2], results[MAX] = op->in[3];
}

const op_def op_quantized_reshape = {
    .name = "QuantizedReshape",
    .inputs = OP_ARGS(ARG("tensor", DTYPES_QUANTIZED, ARG_T), ARG("shape", DTYPES_INDEX),
                      CODE_RANGE("input_min", "input_max")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T), CODE_RANGE("output_min", "output_max")),
    .expand = reshape_expand,
};
