/* The block cells of TF1's recurrent networks, as the arithmetic that they stand for. */
#include "export/lower/algebra.h"
#include "export/lower/repeat.h"
#include "ops/nn/recurrent.h"

/* [x, h] * weights + bias, in equal parts. */
static ir_op *gates(ir_builder *b, ir_value *x, ir_value *h, ir_value *weights, ir_value *bias,
                    int count) {
    ir_value *all = ADD(F2(mat_mul, OP(b, concat, x, h, INT(1)), weights), bias);
    return ir_build(b, &op_split, &(split_attrs){count}, (ir_value *[]){INT(1), all}, 2);
}

enum { OUT_I, OUT_CS, OUT_F, OUT_O, OUT_CI, OUT_CO, OUT_H, LSTM_RESULTS };

static ir_value *gate(ir_builder *b, const ir_op *op, ir_value *x, ir_value *cs, ir_value *peep) {
    return F1(sigmoid, ((const lstm_attrs *)op->attrs)->use_peephole ? ADD(x, MUL(cs, peep)) : x);
}

static void lstm_step(ir_builder *b, const ir_op *op, ir_value *x, ir_value *const *in,
                      ir_value **y) {
    const lstm_attrs *attrs = op->attrs;
    int forget = op->def == &op_block_lstm_v2 ? 1 : 2;
    ir_op *parts = gates(b, x, in[LSTM_H], in[LSTM_W], in[LSTM_B], LSTM_GATES);
    y[OUT_I] = gate(b, op, ir_result(parts, 0), in[LSTM_CS], in[LSTM_WCI]);
    y[OUT_F] = gate(b, op, ADD(ir_result(parts, forget), NUM(attrs->forget_bias)), in[LSTM_CS],
                    in[LSTM_WCF]);
    y[OUT_CI] = F1(tanh, ir_result(parts, 3 - forget));
    y[OUT_CS] = ADD(MUL(y[OUT_CI], y[OUT_I]), MUL(in[LSTM_CS], y[OUT_F]));
    if (attrs->cell_clip > 0)
        y[OUT_CS] =
            F2(maximum, F2(minimum, y[OUT_CS], NUM(attrs->cell_clip)), NUM(-attrs->cell_clip));
    y[OUT_O] = gate(b, op, ir_result(parts, 3), y[OUT_CS], in[LSTM_WCO]);
    y[OUT_CO] = F1(tanh, y[OUT_CS]);
    y[OUT_H] = MUL(y[OUT_O], y[OUT_CO]);
}

static bool lstm_cell(ir_builder *b, const ir_op *op, ir_value **results) {
    lstm_step(b, op, op->in[LSTM_X], op->in, results);
    return true;
}

/* The values are the cell's operands, and then a sequence for each result that is read. */
static void lstm_trip(ir_builder *b, const ir_op *op, ir_value *index, ir_value **v) {
    ir_value *in[LSTM_OPERANDS], *y[LSTM_RESULTS], **sequence = v + LSTM_OPERANDS;
    for (int i = 0; i < LSTM_OPERANDS; i++) {
        const tensor *weights = i >= LSTM_W ? ir_constant_of(op->in[1 + i]) : NULL;
        in[i] = weights ? ir_constant(b, weights) : v[i];
    }
    lstm_step(b, op, lower_row(b, v[LSTM_X], index), in, y);
    v[LSTM_CS] = y[OUT_CS], v[LSTM_H] = y[OUT_H];
    for (int i = 0; i < LSTM_RESULTS; i++)
        if (op->out[i].uses) *sequence = lower_with_row(b, *sequence, index, y[i]), sequence++;
}

static bool lstm_sequence(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *v[LSTM_OPERANDS + LSTM_RESULTS];
    int count = 0;
    for (; count < LSTM_OPERANDS; count++) v[count] = op->in[1 + count];
    ir_value *shape = LOWER_JOIN(b, lower_dims(b, v[LSTM_X], 0, 1), F1(shape, v[LSTM_H]));
    for (int i = 0; i < LSTM_RESULTS; i++)
        if (op->out[i].uses) v[count++] = F2(fill, shape, NUM(0));
    lower_repeat(b, op, lower_to_int32(b, op->in[0]), lstm_trip, v, count);
    for (int i = LSTM_RESULTS; i--;) results[i] = op->out[i].uses ? v[--count] : NULL;
    return true;
}

static bool gru_cell(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *x = op->in[GRU_X], *h = op->in[GRU_H];
    ir_op *parts = gates(b, x, h, op->in[GRU_W_RU], op->in[GRU_B_RU], 2);
    for (int i = 0; i < 2; i++) results[i] = F1(sigmoid, ir_result(parts, i));
    parts = gates(b, x, MUL(h, results[0]), op->in[GRU_W_C], op->in[GRU_B_C], 1);
    results[2] = F1(tanh, ir_result(parts, 0));
    results[3] = ADD(MUL(results[1], SUB(h, results[2])), results[2]);
    return true;
}

#define CELL(name, function) \
    { &op_##name, DTYPE(F32), .needs_ranks = true, .rewrite_all = function }

static const lower_rule rules[] = {
    CELL(lstm_block_cell, lstm_cell),
    CELL(block_lstm, lstm_sequence),
    CELL(block_lstm_v2, lstm_sequence),
    CELL(gru_block_cell, gru_cell),
};

LOWER_FAMILY(cells, rules);
