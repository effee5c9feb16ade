/* The block cells of TF1's recurrent networks. */
#include "ops/nn/recurrent.h"

#include <math.h>

#include "ops/ops.h"

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* A layer over an input and a state side by side: y = [x, h] * weights + bias. */
typedef struct {
    int64_t inputs, units, outputs;
    const double *weights, *bias;
} gate_layer;

static void apply_layer(gate_layer layer, const double *x, const double *h, double *y) {
    memcpy(y, layer.bias, (size_t)layer.outputs * sizeof *y);
    const double *row = layer.weights;
    for (int64_t k = 0; k < layer.inputs + layer.units; k++, row += layer.outputs) {
        double value = k < layer.inputs ? x[k] : h[k - layer.inputs];
        for (int64_t j = 0; j < layer.outputs; j++) y[j] += value * row[j];
    }
}

static tufa_status *expect_layer(const op_types *t, int weights, int bias, int64_t rows,
                                 int64_t outputs) {
    TRY(op_expect_shape(t, weights, &SHAPE(rows, outputs)));
    return op_expect_shape(t, bias, &SHAPE(outputs));
}

static tufa_status *widen_operands(op_call *call, int count, double **in) {
    const tensor *last_ones = call->in + call->in_count - count;
    for (int i = 0; i < count; i++) TRY(tensor_reals(&last_ones[i], call->scratch, &in[i]));
    return NULL;
}

static tufa_status *lstm_shape(const op_types *t) {
    int first = t->in_count - LSTM_OPERANDS;
    const tensor_shape *x = &t->in[first + LSTM_X].shape;
    int64_t units = shape_last(&t->in[first + LSTM_CS].shape);
    for (int i = LSTM_CS; i <= LSTM_H; i++)
        TRY(op_expect_shape(t, first + i, &SHAPE(x->dims[x->rank - 2], units)));
    for (int i = LSTM_WCI; i <= LSTM_WCO; i++) TRY(op_expect_shape(t, first + i, &SHAPE(units)));
    TRY(expect_layer(t, first + LSTM_W, first + LSTM_B, dim_add(shape_last(x), units),
                     dim_mul(LSTM_GATES, units)));
    for (int i = 0; i < t->out_count; i++) {
        t->out[i].shape = *x;
        t->out[i].shape.dims[x->rank - 1] = units;
    }
    return NULL;
}

/* Advances the state of one batch entry in place, and writes the results from element `at` on. */
static void lstm_update(op_call *call, double *const *in, const double *gates, int64_t entry,
                        int64_t at) {
    const lstm_attrs *attrs = call->attrs;
    int64_t units = shape_last(&call->out[0].shape);
    bool forget_first = call->op->def == &op_block_lstm_v2, peep = attrs->use_peephole;
    const double *cell_gate = gates + (forget_first ? 2 : 1) * units,
                 *forget_gate = gates + (forget_first ? 1 : 2) * units;
    double *cs = in[LSTM_CS] + entry * units, *h = in[LSTM_H] + entry * units,
           clip = attrs->cell_clip;
    for (int64_t u = 0; u < units; u++) {
        double i = sigmoid(gates[u] + (peep ? cs[u] * in[LSTM_WCI][u] : 0)),
               ci = tanh(cell_gate[u]);
        double f =
            sigmoid(forget_gate[u] + attrs->forget_bias + (peep ? cs[u] * in[LSTM_WCF][u] : 0));
        cs[u] = ci * i + cs[u] * f;
        if (clip > 0 && fabs(cs[u]) > clip) cs[u] = copysign(clip, cs[u]);
        double o = sigmoid(gates[3 * units + u] + (peep ? cs[u] * in[LSTM_WCO][u] : 0)),
               co = tanh(cs[u]);
        h[u] = o * co;
        const double results[] = {i, cs[u], f, o, ci, co, h[u]};
        for (size_t k = 0; k < COUNT_OF(results); k++)
            tensor_set_real(&call->out[k], at + u, results[k]);
    }
}

static tufa_status *lstm_eval(op_call *call) {
    int first = call->in_count - LSTM_OPERANDS;
    const tensor_shape *x = &call->in[first + LSTM_X].shape,
                       *state = &call->in[first + LSTM_CS].shape;
    int64_t steps = first ? tensor_int(&call->in[0], 0) : 1, batch = state->dims[0],
            units = state->dims[1];
    REQUIRE(!first || (steps >= 0 && steps <= x->dims[0]),
            "seq_len_max is %" PRId64 ", but x has shape %s", steps, SHAPE_TEXT(x));
    double *in[LSTM_OPERANDS], *gates;
    TRY(widen_operands(call, LSTM_OPERANDS, in));
    TRY_NEW(gates, call->scratch, LSTM_GATES * units);
    gate_layer layer = {shape_last(x), units, LSTM_GATES * units, in[LSTM_W], in[LSTM_B]};
    for (int i = 0; i < call->out_count; i++) tensor_zero(&call->out[i]);
    for (int64_t row = 0; row < steps * batch; row++) {
        TRY(caps_check_time());
        apply_layer(layer, in[LSTM_X] + row * layer.inputs, in[LSTM_H] + row % batch * units,
                    gates);
        lstm_update(call, in, gates, row % batch, row * units);
    }
    return NULL;
}

static tufa_status *gru_shape(const op_types *t) {
    const int64_t *x = t->in[GRU_X].shape.dims, units = t->in[GRU_H].shape.dims[1];
    TRY(op_expect_shape(t, GRU_H, &SHAPE(x[0], units)));
    TRY(expect_layer(t, GRU_W_RU, GRU_B_RU, dim_add(x[1], units), dim_mul(2, units)));
    TRY(expect_layer(t, GRU_W_C, GRU_B_C, dim_add(x[1], units), units));
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = SHAPE(x[0], units);
    return NULL;
}

static tufa_status *gru_eval(op_call *call) {
    int64_t inputs = shape_last(&call->in[GRU_X].shape), units = shape_last(&call->in[GRU_H].shape);
    double *in[GRU_OPERANDS], *reset; /* the four results, end to end */
    TRY(widen_operands(call, GRU_OPERANDS, in));
    TRY_NEW(reset, call->scratch, 4 * units);
    double *update = reset + units, *candidate = update + units, *h = candidate + units;
    for (int64_t row = 0; row < call->in[GRU_X].shape.dims[0]; row++) {
        const double *x = in[GRU_X] + row * inputs, *old = in[GRU_H] + row * units;
        TRY(caps_check_time());
        apply_layer((gate_layer){inputs, units, 2 * units, in[GRU_W_RU], in[GRU_B_RU]}, x, old,
                    reset);
        for (int64_t u = 0; u < 2 * units; u++) reset[u] = sigmoid(reset[u]);
        for (int64_t u = 0; u < units; u++) h[u] = old[u] * reset[u];
        apply_layer((gate_layer){inputs, units, units, in[GRU_W_C], in[GRU_B_C]}, x, h, candidate);
        for (int64_t u = 0; u < units; u++) {
            candidate[u] = tanh(candidate[u]);
            h[u] = update[u] * (old[u] - candidate[u]) + candidate[u];
        }
        for (int k = 0; k < call->out_count; k++)
            tensor_store_reals(&call->out[k], row * units, units, reset + k * units);
    }
    return NULL;
}

#define FLOATS(name, rank) ARG(name, DTYPES_FLOAT, ARG_T | ARG_RANK(rank))
#define LSTM(rank, ...)                                                                        \
    .inputs = OP_ARGS(__VA_ARGS__ __VA_OPT__(, ) FLOATS("x", rank), FLOATS("cs_prev", 2),      \
                      FLOATS("h_prev", 2), FLOATS("w", 2), FLOATS("wci", 1), FLOATS("wcf", 1), \
                      FLOATS("wco", 1), FLOATS("b", 1)),                                       \
    .outputs =                                                                                 \
        OP_ARGS(FLOATS("i", rank), FLOATS("cs", rank), FLOATS("f", rank), FLOATS("o", rank),   \
                FLOATS("ci", rank), FLOATS("co", rank), FLOATS("h", rank)),                    \
    .traits = OP_SYMBOLIC, .shape = lstm_shape, .eval = lstm_eval
#define SEQUENCE LSTM(3, ARG("seq_len_max", DTYPE(I64), ARG_RANK(0)))
#define LSTM_ATTRS                                                                               \
    OP_ATTRS(lstm_attrs, OP_ATTR(lstm_attrs, forget_bias, 1), OP_ATTR(lstm_attrs, cell_clip, 3), \
             OP_ATTR(lstm_attrs, use_peephole, false))

const op_def op_lstm_block_cell = {.name = "LSTMBlockCell", LSTM(2), .attrs = LSTM_ATTRS};
const op_def op_block_lstm = {.name = "BlockLSTM", SEQUENCE, .attrs = LSTM_ATTRS};

const op_def op_block_lstm_v2 = {
    .name = "BlockLSTMV2",
    SEQUENCE,
    .attrs = OP_ATTRS(lstm_attrs, OP_ATTR(lstm_attrs, cell_clip, 0),
                      OP_ATTR(lstm_attrs, use_peephole, false)),
};

const op_def op_gru_block_cell = {
    .name = "GRUBlockCell",
    .inputs = OP_ARGS(FLOATS("x", 2), FLOATS("h_prev", 2), FLOATS("w_ru", 2), FLOATS("w_c", 2),
                      FLOATS("b_ru", 1), FLOATS("b_c", 1)),
    .outputs = OP_ARGS(FLOATS("r", 2), FLOATS("u", 2), FLOATS("c", 2), FLOATS("h", 2)),
    .traits = OP_SYMBOLIC,
    .shape = gru_shape,
    .eval = gru_eval,
};
