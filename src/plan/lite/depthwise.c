/* Quantized depthwise convolutions. A unit is a block of output rows, pixels and channels. */
#include <math.h>

#include "plan/lite/product.h"

enum {
    MOST_PIXELS = 56,
    RING_BYTES = 20 << 10, /* most of L1 */
    VECTOR_CHANNELS = 8, /* fewer take as long */
    LARGEST_ROOM = 1 << 16, /* for one channel. Only a vast dilation needs more */
    LINE_CHANNELS = 32, /* fewer would fetch each line of the image many times */
};

typedef struct {
    product_operands operands;
    int_depthwise_block block; /* the geometry, and the size of a full block */
    int64_t bands, band_rows, spans, column_blocks;
} depthwise_step;

static void depthwise_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const depthwise_step *s = args;
    const product_operands *o = &s->operands;
    const float *scales = frame->memory[o->sample_scales];
    int_depthwise_block d = s->block;
    d.room = frame->scratch;
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t column = unit % s->column_blocks * s->block.columns,
                      area = unit / s->column_blocks;
        const int64_t band = area / s->spans % s->bands, image = area / s->spans / s->bands;
        d.first_row = band * s->band_rows,
        d.end_row = int_min(d.first_row + s->band_rows, d.y.output);
        d.first_pixel = area % s->spans * s->block.pixels;
        d.pixels = int_min(s->block.pixels, d.x.output - d.first_pixel);
        d.columns = int_min(s->block.columns, d.channels - column);
        d.image = lite_input_from(&o->input, frame, image * d.y.input * d.x.input * d.channels);
        d.filter = product_filter(o, frame, column / o->packing.width * d.y.window);
        d.results = (int_results){&o->finish,
                                  frame->memory[o->out],
                                  image * d.y.output * d.x.output,
                                  column,
                                  d.channels,
                                  scales ? scales + image : NULL,
                                  0};
        frame->kernels->integer->depthwise(&d);
    }
}

/* A group of a window's row shares the plane of an earlier one that is a whole number of strides
 * before it. */
static int_ring ring_of(const int_depthwise_block *d, int64_t group) {
    const int64_t groups = int_ceil_div(d->x.window, group), gap = group * d->x.dilation;
    int64_t planes = 1;
    while (planes < groups && planes * gap % d->x.stride) planes++;
    const int64_t overhang = (groups - 1) / planes * planes * gap / d->x.stride;
    return (int_ring){group,
                      groups,
                      int_min((d->y.window - 1) * d->y.dilation + 1, d->y.input),
                      planes,
                      int_round_up(d->pixels, INT_PIXEL_GRAIN) + overhang,
                      overhang};
}

/* For one row of one channel of a block. With a wide dilation, most goes on filling the ring. */
static double row_cycles(const depthwise_step *s) {
    const int_depthwise_block *d = &s->block;
    const double taps = (double)(d->y.window * d->x.window);
    const double staged = (double)int_min(d->y.stride, d->ring.rows) *
                          (double)(d->ring.planes * d->ring.plane_length);
    return fmax((double)d->pixels * (taps / 12 + product_finish_cycles(&s->operands)), staged / 4);
}

static void choose_blocks(depthwise_step *s, int64_t batch, int64_t room, int64_t tasks) {
    int_depthwise_block *d = &s->block;
    const int64_t width = s->operands.packing.width;
    const int64_t most = int_max(RING_BYTES / room / LINE_CHANNELS, 1) * LINE_CHANNELS;
    d->columns = int_round_up(int_min(most, d->channels), width);
    s->column_blocks = int_ceil_div(d->channels, d->columns);
    /* A band widens again the rows that it shares with the one above, so bands are few. */
    const int64_t wanted = int_ceil_div(tasks, batch * s->spans * s->column_blocks);
    const int64_t height =
        plan_unit_share(int_ceil_div(d->y.output, wanted), row_cycles(s) * (double)d->columns, 1);
    s->band_rows = int_max(height, d->y.window);
    s->bands = int_ceil_div(d->y.output, s->band_rows);
}

tufa_status *lower_lite_depthwise(planner *p, const ir_op *op) {
    const tensor_shape *image = &op->in[0]->type.shape, *filter = &op->in[1]->type.shape;
    const int64_t channels = filter->dims[3], taps = shape_count(filter) / channels;
    if (channels != image->dims[3] || taps > INT_SAFE_DEPTH) return lower_lite_conv(p, op);
    window_geometry g;
    TRY(window_resolve(op->attrs, image, &filter->dims[1], &g));
    if (!plan_window_stays_near(&g)) return lower_reference(p, op);
    depthwise_step *s;
    TRY_NEW(s, p->arena, 1);
    product_operands *o = &s->operands;
    int_depthwise_block *d = &s->block;
    plan_window_axes(&g, &d->y, &d->x);
    d->channels = channels;
    s->spans = int_ceil_div(d->x.output, MOST_PIXELS);
    d->pixels = int_round_up(int_ceil_div(d->x.output, s->spans), INT_PIXEL_GRAIN);
    s->spans = int_ceil_div(d->x.output, d->pixels);

    o->packing = (int_packing){d->y.window,
                               d->x.window,
                               channels,
                               .matrix_step = d->x.window * channels,
                               .depth_step = channels,
                               .column_step = 1,
                               .by_panel = true};
    bool takes;
    TRY(product_prepare(p, op, taps, o, &takes));
    if (!takes) return lower_reference(p, op);
    d->ring = ring_of(d, o->packing.in_quads ? 4 : 2);
    if (dim_mul(d->ring.rows, d->ring.planes * d->ring.plane_length) > LARGEST_ROOM / 4)
        return lower_lite_conv(p, op);
    TRY(product_plan(p, op, shape_product(image, 1, 4), o));

    const double results = (double)shape_count(&op->out->type.shape);
    const double cycles = (double)(g.batch * d->y.output * s->spans) *
                          (double)int_max(channels, VECTOR_CHANNELS) * row_cycles(s);
    const int64_t room = int_depthwise_room(&d->ring, d->y.window);
    choose_blocks(s, g.batch, room,
                  int_min(plan_task_count(p, cycles), 4 * p->plan->target.threads));
    return plan_add_step(p, (plan_step){op, "int depthwise", s, depthwise_work,
                                        g.batch * s->bands * s->spans * s->column_blocks,
                                        .scratch = room * d->columns, .cycles = cycles,
                                        .flops = 2 * results * (double)taps});
}
