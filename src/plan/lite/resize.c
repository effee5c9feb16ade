/* Bilinear resizing of images of bytes. A unit is one output row. */
#include "ops/lite/resize.h"

#include "plan/lite/lite.h"

typedef struct {
    int_resize_row row; /* but for its place */
    const int_blend *down;
    int64_t input_height, height;
    lite_input input;
    plan_ref out;
} resize_step;

static void resize_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const resize_step *s = args;
    int_resize_row r = s->row;
    for (int64_t line = first; line < end; line++) {
        r.image = lite_input_from(&s->input, frame,
                                  line / s->height * s->input_height * r.input_width * r.channels);
        r.down = s->down[line % s->height];
        r.out = (char *)frame->memory[s->out] + line * r.width * r.channels;
        frame->kernels->integer->resize(&r);
    }
}

static tufa_status *plan_blends(planner *p, const ir_op *op, int axis, const int_blend **out) {
    const int64_t from = op->in[0]->type.shape.dims[axis], to = op->out->type.shape.dims[axis];
    const bool in_float = op->out->type.dtype == TUFA_U8;
    int_blend *blends;
    TRY_NEW(blends, p->arena, to);
    for (int64_t i = 0; i < to; i++) {
        lite_blend b = lite_blend_at(op->attrs, in_float, i, from, to);
        /* Past the edge a weight may have any size, and exact arithmetic cancels it. */
        blends[i] = (int_blend){b.before, b.after, in_float || b.before != b.after ? b.weight : 0};
    }
    *out = blends;
    return NULL;
}

tufa_status *lower_lite_resize(planner *p, const ir_op *op) {
    if (op->out->type.dtype == TUFA_I16) return lower_reference(p, op);
    const int64_t *from = op->in[0]->type.shape.dims, *to = op->out->type.shape.dims;
    resize_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (resize_step){{.channels = from[3], .input_width = from[2], .width = to[2]},
                       .input_height = from[1],
                       .height = to[1]};
    TRY(plan_blends(p, op, 1, &s->down));
    TRY(plan_blends(p, op, 2, &s->row.across));
    TRY(lite_plan_input(p, op->in[0], 0, &s->input));
    TRY(plan_write(p, op->out, &s->out));
    return plan_add_step(p, (plan_step){op, "int resize", s, resize_work, to[0] * to[1],
                                        .cycles = (double)shape_count(&op->out->type.shape)});
}
