/* Softmax of bytes. A unit is one row. */
#include "ops/lite/normalize.h"
#include "plan/lite/lite.h"

typedef struct {
    int_softmax softmax; /* but for its addresses */
    int_exponential exponentials[LITE_BYTE_VALUES];
    lite_input input;
    plan_ref out;
} softmax_step;

static void softmax_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const softmax_step *s = args;
    int_softmax rows = s->softmax;
    rows.in = lite_input_array(&s->input, frame);
    rows.out = frame->memory[s->out], rows.room = frame->scratch;
    frame->kernels->integer->softmax(&rows, first, end);
}

static int_multiplier share_of(int64_t sum, int_type type) {
    const fixed_multiplier share = lite_softmax_share(sum, 8 * (int)int_type_size(type));
    return share.shift < -31 ? (int_multiplier){0, -1} : lite_multiplier(share);
}

tufa_status *lower_lite_softmax(planner *p, const ir_op *op) {
    const lite_normalize_attrs *a = op->attrs;
    if (a->function != LITE_SOFTMAX || op->in[0]->type.dtype == TUFA_I16)
        return lower_reference(p, op);
    const int64_t length = shape_last(&op->out->type.shape),
                  rows = shape_count(&op->out->type.shape) / length;
    softmax_step *s;
    TRY_NEW(s, p->arena, 1);
    const lite_exponent exponent = lite_exponent_of(a);
    for (int i = 0; i < LITE_BYTE_VALUES; i++) {
        const int32_t value = lite_exponential(&exponent, i - UINT8_MAX);
        s->exponentials[i] = (int_exponential){value, fixed_shift_right(value, LITE_SUM_BITS)};
    }
    const lite_quant from_lowest = {1, lite_dtype_range(a->dtype).low};
    s->softmax =
        (int_softmax){.length = length,
                      .exponentials = s->exponentials,
                      .share = share_of,
                      .encoding = lite_encoding(a->dtype, from_lowest, LITE_NO_ACTIVATION)};
    TRY(lite_plan_input(p, op->in[0], 0, &s->input));
    TRY(plan_write(p, op->out, &s->out));
    return plan_add_step(
        p, (plan_step){op, "int softmax", s, softmax_work, rows,
                       .scratch = (length + INT_SOFTMAX_RUN) * (int64_t)sizeof(int32_t) + INT_SLACK,
                       .cycles = (double)rows * (120 + 2 * (double)length)});
}
