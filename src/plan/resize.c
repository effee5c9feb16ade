/* ResizeBilinear and ResizeNearestNeighbor. A unit is one row of the output. */
#include "ops/image/resize.h"

#include "ops/ops.h"
#include "plan/lower.h"

typedef struct {
    plan_ref in, out;
    resize_axis y;
    const blend_pair *xs; /* in floats from the start of a row */
    int64_t channels, in_row, out_row, width;
} resize_step;

static const float *image_of(const resize_step *s, const plan_frame *frame, int64_t unit) {
    return (const float *)frame->memory[s->in] + unit / s->y.output * s->y.input * s->in_row;
}

/* The scratch holds two rows of the input at their new width: an even one and an odd one. */
static void bilinear_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const resize_step *s = args;
    const float *held[2] = {NULL, NULL};
    float *widened = frame->scratch, *out = frame->memory[s->out];
    for (int64_t unit = first; unit < end; unit++) {
        bilinear_pair ys =
            bilinear_neighbours(resize_source(&s->y, unit % s->y.output), s->y.input);
        for (int64_t y = ys.lower; y <= ys.upper; y++) {
            const float *row = image_of(s, frame, unit) + y * s->in_row;
            if (held[y % 2] != row)
                frame->kernels->blend(row, s->xs, s->width, s->channels,
                                      widened + y % 2 * s->out_row);
            held[y % 2] = row;
        }
        blend_pair rows = {ys.lower % 2 * s->out_row, ys.upper % 2 * s->out_row, ys.share};
        frame->kernels->blend(widened, &rows, 1, s->out_row, out + unit * s->out_row);
    }
}

ALWAYS_INLINE void pick_pixels(const resize_step *s, const float *row, int64_t channels,
                               float *out) {
    for (int64_t x = 0; x < s->width; x++)
        memcpy(out + x * channels, row + s->xs[x].lower, (size_t)channels * sizeof *out);
}

static void nearest_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const resize_step *s = args;
    const float *previous = NULL;
    for (int64_t unit = first; unit < end; unit++) {
        const float *row =
            image_of(s, frame, unit) + resize_nearest(&s->y, unit % s->y.output) * s->in_row;
        float *out = (float *)frame->memory[s->out] + unit * s->out_row;
        if (row == previous) memcpy(out, out - s->out_row, (size_t)s->out_row * sizeof *out);
        else if (s->channels == 1) pick_pixels(s, row, 1, out);
        else if (s->channels == 3) pick_pixels(s, row, 3, out);
        else pick_pixels(s, row, s->channels, out);
        previous = row;
    }
}

/* A bilinear resize to the same size is a copy, in which an infinity stays what it is. */
bool takes_resize(const ir_op *op) {
    return !shape_same(&op->in[0]->type.shape, &op->out->type.shape);
}

tufa_status *lower_resize(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    const int64_t *in = op->in[0]->type.shape.dims, *out = op->out->type.shape.dims;
    const int64_t channels = in[IMAGE_CHANNELS];
    const resize_axis x = resize_axis_of(op->attrs, in[IMAGE_WIDTH], out[IMAGE_WIDTH]);
    const bool bilinear = op->def == &op_resize_bilinear;
    resize_step *s;
    blend_pair *xs;
    TRY_NEW(s, p->arena, 1);
    TRY_NEW(xs, p->arena, x.output);
    for (int64_t i = 0; i < x.output; i++) {
        bilinear_pair pair = bilinear ? bilinear_neighbours(resize_source(&x, i), x.input)
                                      : (bilinear_pair){.lower = resize_nearest(&x, i)};
        xs[i] = (blend_pair){pair.lower * channels, pair.upper * channels, pair.share};
    }
    *s = (resize_step){.y = resize_axis_of(op->attrs, in[IMAGE_HEIGHT], out[IMAGE_HEIGHT]),
                       .xs = xs,
                       .channels = channels,
                       .in_row = x.input * channels,
                       .out_row = x.output * channels,
                       .width = x.output};
    TRY(plan_read(p, op->in[0], &s->in));
    TRY(plan_write(p, op->out, &s->out));
    const int64_t rows = out[IMAGE_BATCH] * out[IMAGE_HEIGHT];
    return plan_add_step(
        p, (plan_step){op, "resize", s, bilinear ? bilinear_work : nearest_work, rows,
                       .scratch = bilinear ? 2 * s->out_row * (int64_t)sizeof(float) : 0,
                       .cycles = (double)rows * (double)s->width * (4 + 0.5 * (double)channels)});
}
