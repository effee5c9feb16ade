/* Dense and grouped convolutions, as products whose rows are windows of the input. Padding is
 * written out first, so that every window is the same offsets from its own corner. */
#include "ops/nn/window.h"
#include "ops/ops.h"
#include "plan/gemm.h"
#include "plan/lower.h"
#include "plan/window_axes.h"

enum { AXES = WINDOW_MAX_RANK, WIDTH = AXES - 1 };

typedef struct {
    int64_t batch, channels;
    window_axis axes[AXES]; /* with any unused ones first */
    int64_t padded[AXES], count; /* pixels along each axis; floats in all */
    plan_ref from, to;
    int64_t from_step, to_step; /* between pixels */
    plan_band band;
} padded_image;

/* The line of the input that a padded line holds, or else the next one that any does. */
static int64_t source_line(const padded_image *s, int64_t line, bool *inside) {
    const window_axis *axes = s->axes;
    const int64_t y = line % s->padded[1] - axes[1].pad_before, plane = line / s->padded[1];
    const int64_t z = plane % s->padded[0] - axes[0].pad_before, image = plane / s->padded[0];
    const bool in_depth = z >= 0 && z < axes[0].input;
    *inside = in_depth && y >= 0 && y < axes[1].input;
    return (image * axes[0].input + int_clamp(z, 0, axes[0].input)) * axes[1].input +
           (in_depth ? int_clamp(y, 0, axes[1].input) : 0);
}

/* The same for a pixel. */
static int64_t source_pixel(const padded_image *s, int64_t pixel) {
    const window_axis *x = &s->axes[WIDTH];
    bool inside;
    const int64_t line = source_line(s, pixel / s->padded[WIDTH], &inside);
    return line * x->input +
           (inside ? int_clamp(pixel % s->padded[WIDTH] - x->pad_before, 0, x->input) : 0);
}

static row_span pad_reads(const void *args, row_span made) {
    return (row_span){source_pixel(args, made.first), source_pixel(args, made.end)};
}

static void copy_pixels(const padded_image *s, const float *from, int64_t count, char *to) {
    const size_t pixel = (size_t)s->channels * sizeof(float);
    if (s->from_step == s->channels) memcpy(to, from, (size_t)count * pixel);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + (size_t)i * pixel, from + i * s->from_step, pixel);
}

static void pad_pixels(const void *args, const plan_frame *frame, const void *in, void *out,
                       row_span made) {
    (void)frame;
    const padded_image *s = args;
    const window_axis *x = &s->axes[WIDTH];
    const int64_t size = s->channels * (int64_t)sizeof(float), width = s->padded[WIDTH];
    int64_t done = made.first;
    for (int64_t line = made.first / width; line * width < made.end; line++) {
        bool inside;
        const int64_t source = source_line(s, line, &inside) * x->input;
        const int64_t start = line * width + x->pad_before;
        const int64_t first = int_max(start, made.first), end = int_min(start + x->input, made.end);
        if (!inside || first >= end) continue;
        memset((char *)out + done * size, 0, (size_t)((first - done) * size));
        copy_pixels(s, (const float *)in + (source + first - start) * s->from_step, end - first,
                    (char *)out + first * size);
        done = end;
    }
    memset((char *)out + done * size, 0, (size_t)((made.end - done) * size));
}

static void pad_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const padded_image *s = args;
    pad_pixels(s, frame, frame->memory[s->from], frame->memory[s->to], (row_span){first, end});
}

static padded_image padded_image_of(const ir_op *op) {
    const window_geometry g = plan_window_of(op);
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
    TRY(plan_read_rows(p, op->in[0], &image->from, &image->from_step));
    image->to = image->from;
    image->to_step = image->from_step;
    if (image->count == shape_count(&op->in[0]->type.shape)) return NULL;
    TRY(plan_temporary(p, image->count * (int64_t)sizeof(float), &image->to));
    plan_touch(p, image->to);
    image->to_step = image->channels;
    const bool is_sequence = image->padded[0] * image->padded[1] == 1;
    image->band = (plan_band){image->from,
                              image->to,
                              image->from_step * (int64_t)sizeof(float),
                              image->channels * (int64_t)sizeof(float),
                              image->count / image->channels,
                              is_sequence ? 1 : image->padded[WIDTH],
                              0,
                              pad_reads,
                              pad_pixels};
    return plan_add_step(p, (plan_step){op, "pad", image, pad_work, image->band.rows,
                                        .cycles = (double)image->count / 2, .band = &image->band});
}

static tufa_status *address_windows(planner *p, const padded_image *image, gemm_spec *spec) {
    const window_axis *axes = image->axes;
    int64_t strides[AXES], stride = image->to_step, *taps;
    for (int i = WIDTH; i >= 0; stride *= image->padded[i--]) {
        strides[i] = stride;
        spec->row_counts[i + 1] = axes[i].output;
        spec->row_strides[i + 1] = axes[i].output > 1 ? stride * axes[i].stride : stride;
    }
    spec->row_counts[0] = image->batch;
    spec->row_strides[0] = stride;

    /* Neighbouring pixels are one run if all their channels are read. */
    bool whole_rows = spec->packing.matrices == 1 && axes[WIDTH].dilation == 1 &&
                      image->to_step == image->channels;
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
        .pixel_step = image->to_step,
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
