/* One step of an integer LSTM, after its matrix products. A row of gates is the input, forget,
 * candidate and output gates in turn. Without the first, that is one less the forget gate. */
#include "ops/lite/lstm_cell.h"

#include <math.h>

#include "ops/ops.h"

enum { GATE_BITS = 3, MOST_CELL_BITS = 6 };

static bool cell_integer_bits(const lite_lstm_cell_attrs *a, int *bits) {
    bool is_power = lite_is_power_of_two(a->cell_scale, bits);
    *bits += 15;
    return is_power && *bits >= 0 && *bits <= MOST_CELL_BITS;
}

static tufa_status *cell_shape(const op_types *t) {
    const lite_lstm_cell_attrs *a = t->attrs;
    const tensor_shape *gates = &t->in[0].shape, *cell = &t->in[2].shape;
    int bits;
    TRY(lite_check_quant("the hidden state", TUFA_I8, a->hidden));
    REQUIRE(cell_integer_bits(a, &bits),
            "the cell's scale must be a power of two from 2^-15 to 2^-9");
    REQUIRE(shape_compatible(gates, &t->in[1].shape) &&
                dim_compatible(gates->dims[0], cell->dims[0]) &&
                (dim_compatible(gates->dims[1], dim_mul(cell->dims[1], 4)) ||
                 dim_compatible(gates->dims[1], dim_mul(cell->dims[1], 3))),
            "gates of shapes %s and %s do not suit a cell of shape %s", SHAPE_TEXT(gates),
            SHAPE_TEXT(&t->in[1].shape), SHAPE_TEXT(cell));
    t->out[0].shape = t->out[1].shape = *cell;
    return NULL;
}

lite_cell_numbers lite_cell_numbers_of(const lite_lstm_cell_attrs *a) {
    lite_cell_numbers n = {.clip =
                               (int32_t)fminf(fmaxf(a->cell_clip / a->cell_scale, 0), INT16_MAX),
                           .to_hidden = fixed_multiplier_of((float)(0x1p-30 / a->hidden.scale))};
    cell_integer_bits(a, &n.bits);
    return n;
}

static int32_t gate_at(const op_call *call, int64_t i) {
    const int16_t *from_input = call->in[0].data;
    const int32_t *from_state = call->in[1].data;
    return fixed_saturate((int64_t)from_input[i] + from_state[i], 16);
}

static tufa_status *cell_eval(op_call *call) {
    const lite_lstm_cell_attrs *a = call->attrs;
    int64_t width = call->in[0].shape.dims[1], units = call->in[2].shape.dims[1];
    const int16_t *old_cell = call->in[2].data;
    int8_t *hidden = call->out[0].data;
    int16_t *cell = call->out[1].data;
    const lite_cell_numbers n = lite_cell_numbers_of(a);

    for (int64_t row = 0; row < call->in[2].shape.dims[0]; row++)
        for (int64_t i = 0, at = (row + 1) * width - 3 * units; i < units; i++, at++) {
            int32_t forget = fixed_logistic(gate_at(call, at), GATE_BITS);
            int32_t admit = width == 3 * units
                                ? INT16_MAX - forget
                                : fixed_logistic(gate_at(call, at - units), GATE_BITS);
            int32_t candidate = fixed_tanh(gate_at(call, at + units), GATE_BITS);
            int32_t emit = fixed_logistic(gate_at(call, at + 2 * units), GATE_BITS);
            int32_t c = fixed_saturate(fixed_shift_right(forget * *old_cell++, 15) +
                                           fixed_shift_right(admit * candidate, 15 + n.bits),
                                       16);
            if (n.clip) c = (int32_t)int_clamp(c, -n.clip, n.clip);
            *cell++ = (int16_t)c;
            int32_t h = fixed_scale(emit * fixed_tanh(c, n.bits), n.to_hidden);
            *hidden++ = (int8_t)fixed_saturate(h + a->hidden.zero_point, 8);
        }
    return NULL;
}

const op_def op_lite_lstm_cell = {
    .name = "LiteLSTMCell",
    .inputs =
        OP_ARGS(ARG("from_input", DTYPE(I16), ARG_RANK(2)),
                ARG("from_state", DTYPE(I32), ARG_RANK(2)), ARG("cell", DTYPE(I16), ARG_RANK(2))),
    .outputs =
        OP_ARGS(ARG("hidden", DTYPE(I8), ARG_RANK(2)), ARG("new_cell", DTYPE(I16), ARG_RANK(2))),
    .attrs = OP_ATTRS(lite_lstm_cell_attrs, OP_ATTR(lite_lstm_cell_attrs, cell_scale),
                      OP_ATTR(lite_lstm_cell_attrs, cell_clip, 0),
                      LITE_QUANT_ATTRS(lite_lstm_cell_attrs, hidden)),
    .traits = OP_SYMBOLIC,
    .shape = cell_shape,
    .eval = cell_eval,
};
