/* Dense and grouped convolutions, as products whose rows are windows of the input. Padding is
 * written out first, so that every window is the same offsets from its own corner. */
#include "ops/nn/window.h"
#include "ops/ops.h"
#include "plan/gemm.h"
#include "plan/lower.h"

enum { AXES = WINDOW_MAX_RANK, WIDTH = AXES - 1 };

typedef struct {
    int64_t batch, channels;
    window_axis axes[AXES]; /* with any unused ones first */
    int64_t padded[AXES], count; /* pixels along each axis; floats in all */
    plan_ref from, to;
} padded_image;

static void pad_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const padded_image *s = args;
    const window_axis *axes = s->axes;
    const size_t pixel = (size_t)s->channels * sizeof(float),
                 size = (size_t)s->padded[WIDTH] * pixel;
    const size_t before = (size_t)axes[WIDTH].pad_before * pixel;
    const size_t inside = (size_t)axes[WIDTH].input * pixel;
    for (int64_t line = first; line < end; line++) {
        int64_t y = line % s->padded[1] - axes[1].pad_before, plane = line / s->padded[1];
        int64_t z = plane % s->padded[0] - axes[0].pad_before, image = plane / s->padded[0];
        char *to = (char *)frame->memory[s->to] + (size_t)line * size;
        if (y < 0 || y >= axes[1].input || z < 0 || z >= axes[0].input) {
            memset(to, 0, size);
            continue;
        }
        size_t source = (size_t)((image * axes[0].input + z) * axes[1].input + y);
        memset(to, 0, before);
        memcpy(to + before, (const char *)frame->memory[s->from] + source * inside, inside);
        memset(to + before + inside, 0, size - before - inside);
    }
}

/* The op is sound, so its window resolves. */
static padded_image padded_image_of(const ir_op *op) {
    window_geometry g = {0};
    tufa_status_free(
        window_resolve(op->attrs, &op->in[0]->type.shape, op->in[1]->type.shape.dims, &g));
    padded_image image = {.batch = g.batch, .channels = g.channels, .count = g.batch * g.channels};
    for (int i = 0; i < AXES; i++) {
        const window_axis *axis = &g.axes[(i + g.rank) % AXES];
        image.axes[i] = *axis;
        image.padded[i] =
            int_max(axis->pad_before + axis->input,
                    (axis->output - 1) * axis->stride + (axis->window - 1) * axis->dilation + 1);
        image.count = dim_mul(image.count, image.padded[i]);
    }
    return image;
}

static tufa_status *plan_padding(planner *p, const ir_op *op, padded_image *image) {
    *image = padded_image_of(op);
    TRY(plan_read(p, op->in[0], &image->from));
    image->to = image->from;
    if (image->count == shape_count(&op->in[0]->type.shape)) return NULL;
    TRY(plan_temporary(p, image->count * (int64_t)sizeof(float), &image->to));
    return plan_add_step(p, (plan_step){op, "pad", image, pad_work,
                                        image->batch * image->padded[0] * image->padded[1],
                                        .cycles = (double)image->count / 2});
}

static tufa_status *address_windows(planner *p, const padded_image *image, gemm_spec *spec) {
    const window_axis *axes = image->axes;
    int64_t strides[AXES], stride = image->channels, *taps;
    for (int i = WIDTH; i >= 0; stride *= image->padded[i--]) {
        strides[i] = stride;
        spec->row_counts[i + 1] = axes[i].output;
        spec->row_strides[i + 1] = axes[i].output > 1 ? stride * axes[i].stride : stride;
    }
    spec->row_counts[0] = image->batch;
    spec->row_strides[0] = stride;

    /* Neighbouring pixels are one run if all their channels are read. */
    bool whole_rows = spec->packing.matrices == 1 && axes[WIDTH].dilation == 1;
    int64_t across = whole_rows ? 1 : axes[WIDTH].window;
    spec->tap_count = axes[0].window * axes[1].window * across;
    TRY_NEW(taps, p->arena, spec->tap_count);
    spec->taps = taps;
    for (int64_t z = 0; z < axes[0].window; z++)
        for (int64_t y = 0; y < axes[1].window; y++)
            for (int64_t x = 0; x < across; x++)
                *taps++ = z * axes[0].dilation * strides[0] + y * axes[1].dilation * strides[1] +
                          x * axes[WIDTH].dilation * strides[WIDTH];
    return NULL;
}

/* A wide dilation over a small image would be nearly all padding. */
bool takes_conv(const ir_op *op) {
    enum { MOST_GROWTH = 32, FREE_FLOATS = 1 << 18 };
    return !format_channels_first(((const window_attrs *)op->attrs)->data_format) &&
           padded_image_of(op).count <=
               MOST_GROWTH * shape_count(&op->in[0]->type.shape) + FREE_FLOATS;
}

tufa_status *lower_conv(planner *p, const ir_op *op, plan_chain chain) {
    const tensor_shape *filter = &op->in[1]->type.shape;
    padded_image *image;
    TRY_NEW(image, p->arena, 1);
    TRY(plan_padding(p, op, image));

    /* A depthwise filter has the layout of a grouped one with a channel to each group. */
    int64_t group_channels = op->def == &op_depthwise_conv2d ? 1 : filter->dims[filter->rank - 2];
    int64_t groups = image->channels / group_channels, outputs = shape_last(&op->out->type.shape);
    gemm_spec spec = {
        .a = image->to,
        .weights = op->in[1],
        .packing = {.matrices = groups,
                    .depth = shape_count(filter) / outputs,
                    .columns = outputs / groups,
                    .matrix_step = outputs / groups,
                    .depth_step = outputs,
                    .column_step = 1},
        .batch = {SHAPE(groups), {group_channels}, {1}, .side_by_side = true},
    };
    TRY(address_windows(p, image, &spec));
    TRY(epilogue_plan(p, op, chain, &spec.epilogue));
    return gemm_plan(p, op, &spec);
}
