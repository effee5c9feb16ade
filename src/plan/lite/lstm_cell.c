/* The cell of an integer LSTM. A unit is one row of the batch. */
#include "ops/lite/lstm_cell.h"

#include "plan/lite/lite.h"

typedef struct {
    int_lstm_row row; /* but for its addresses */
    int64_t width;
    plan_ref in[3], out[2];
} cell_step;

static void cell_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const cell_step *s = args;
    int_lstm_row r = s->row;
    for (int64_t row = first; row < end; row++) {
        r.from_input = (const int16_t *)frame->memory[s->in[0]] + row * s->width;
        r.from_state = (const int32_t *)frame->memory[s->in[1]] + row * s->width;
        r.old_cell = (const int16_t *)frame->memory[s->in[2]] + row * r.units;
        r.hidden = (int8_t *)frame->memory[s->out[0]] + row * r.units;
        r.cell = (int16_t *)frame->memory[s->out[1]] + row * r.units;
        frame->kernels->integer->lstm(&r);
    }
}

tufa_status *lower_lite_lstm_cell(planner *p, const ir_op *op) {
    const lite_lstm_cell_attrs *a = op->attrs;
    const lite_cell_numbers n = lite_cell_numbers_of(a);
    if (!lite_multiplier_fits(n.to_hidden, 0x1p30)) return lower_reference(p, op);
    const int64_t rows = op->out->type.shape.dims[0], units = op->out->type.shape.dims[1];
    cell_step *s;
    TRY_NEW(s, p->arena, 1);
    s->width = shape_last(&op->in[0]->type.shape);
    s->row =
        (int_lstm_row){units,
                       s->width == 4 * units,
                       n.bits,
                       n.clip,
                       lite_multiplier(n.to_hidden),
                       .hidden_encoding = lite_encoding(TUFA_I8, a->hidden, LITE_NO_ACTIVATION)};
    for (size_t i = 0; i < COUNT_OF(s->in); i++) TRY(plan_read(p, op->in[i], &s->in[i]));
    for (size_t i = 0; i < COUNT_OF(s->out); i++) TRY(plan_write(p, &op->out[i], &s->out[i]));
    return plan_add_step(p, (plan_step){op, "int lstm", s, cell_work, rows,
                                        .cycles = 40 * (double)rows * (double)units});
}
