/* Softmax and LogSoftmax. A unit is one row. */
#include "ops/ops.h"
#include "plan/lower.h"

typedef struct {
    plan_ref in, out;
    int64_t length;
    bool logarithm;
} softmax_step;

static void softmax_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const softmax_step *s = args;
    const float *in = frame->memory[s->in];
    float *out = frame->memory[s->out];
    const int64_t at = first * s->length;
    frame->kernels->softmax(in + at, out + at, end - first, s->length, s->logarithm);
}

tufa_status *lower_softmax(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    const tensor_shape *shape = &op->out->type.shape;
    softmax_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (softmax_step){.length = shape_last(shape), .logarithm = op->def == &op_log_softmax};
    TRY(plan_read(p, op->in[0], &s->in));
    TRY(plan_write(p, op->out, &s->out));
    int64_t rows = shape_count(shape) / s->length;
    return plan_add_step(p, (plan_step){op, "softmax", s, softmax_work, rows,
                                        .cycles = (double)rows * (25 + 1.5 * (double)s->length)});
}
