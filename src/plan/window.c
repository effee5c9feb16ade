/* Windows over each channel: depthwise convolutions, pools, and the sums that end a transposed
 * convolution. A unit is a span of one output row. */
#include "ops/nn/window.h"

#include "ops/ops.h"
#include "plan/gemm.h"
#include "plan/lower.h"
#include "plan/window_axes.h"

enum {
    LONGEST_SPAN = 112, /* pixels: whole tiles of the depthwise kernel */
    UNIT_CHANNELS = 32,
    VECTOR_CHANNELS = 8, /* fewer take as long */
    LARGEST_MULTIPLIER = 7, /* from 8 on, each channel fills a vector as a product of its own */
    BLOCK_FLOATS = 32 << 10, /* of output, which the rest of the epilogue should find in L2 */
};

typedef struct {
    void (*kernel)(const window_rows *rows);
    window_rows rows; /* the geometry */
    int64_t image_size, height, width; /* floats in one input; pixels of one output */
    int64_t span, lines_at_once;
    plan_ref image, filter;
    plan_epilogue epilogue;
    plan_band band;
} window_step;

/* The same pixels of lines that are counted through the batch. Several lines must be whole. */
static void run_lines(const window_step *s, const plan_frame *frame, const float *in, float *out,
                      row_span lines, row_span pixels, row_span channels) {
    window_rows r = s->rows;
    r.channels = channels.end - channels.first;
    r.filter = s->filter ? (const float *)frame->memory[s->filter] + channels.first : NULL;
    r.is_far = in == frame->memory[s->image];
    r.first_pixel = pixels.first;
    r.end_pixel = pixels.end;
    for (int64_t line = lines.first, count; line < lines.end; line += count) {
        const int64_t image = line / s->height, corner = image * s->height * s->width;
        r.first_row = line % s->height;
        count = int_min(int_min(lines.end - line, s->height - r.first_row), s->lines_at_once);
        r.end_row = r.first_row + count;
        r.image = in + image * s->image_size + channels.first;
        r.out = out + corner * r.out_step + channels.first;
        r.finish = epilogue_finish(&s->epilogue, frame, corner, channels.first);
        s->kernel(&r);
        epilogue_run_rest(&s->epilogue, frame, out,
                          (map_area){line * s->width + pixels.first,
                                     count * (pixels.end - pixels.first), channels.first,
                                     r.channels});
    }
}

static void window_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const window_step *s = args;
    const int64_t spans = int_ceil_div(s->width, s->span);
    for (int64_t unit = first, count = spans == 1 ? end - first : 1; unit < end; unit += count) {
        const int64_t line = unit / spans, pixel = unit % spans * s->span;
        run_lines(s, frame, frame->memory[s->image], frame->memory[s->epilogue.out],
                  (row_span){line, line + count},
                  (row_span){pixel, int_min(pixel + s->span, s->width)},
                  (row_span){0, s->rows.channels});
    }
}

/* The last unit takes the odd channels too, so that none is narrower than a vector. */
static void channels_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const window_step *s = args;
    const int64_t all = s->rows.channels;
    run_lines(
        s, frame, frame->memory[s->image], frame->memory[s->epilogue.out],
        (row_span){0, s->band.rows / s->width}, (row_span){0, s->width},
        (row_span){first * UNIT_CHANNELS, end == all / UNIT_CHANNELS ? all : end * UNIT_CHANNELS});
}

static void band_work(const void *args, const plan_frame *frame, const void *in, void *out,
                      row_span made) {
    const window_step *s = args;
    run_lines(s, frame, in, out, (row_span){made.first / s->width, made.end / s->width},
              (row_span){0, s->width}, (row_span){0, s->rows.channels});
}

/* Pixels from line `top` of one image to before line `bottom` of the same or a later one. */
static row_span lines_between(int64_t height, int64_t width, int64_t first_image, int64_t top,
                              int64_t last_image, int64_t bottom) {
    return (row_span){(first_image * height + int_clamp(top, 0, height)) * width,
                      (last_image * height + int_clamp(bottom, 0, height)) * width};
}

static row_span window_reads(const void *args, row_span made) {
    const window_step *s = args;
    const kernel_axis *y = &s->rows.y;
    const int64_t first = made.first / s->width, last = made.end / s->width - 1;
    return lines_between(y->input, s->rows.x.input, first / s->height,
                         first % s->height * y->stride - y->pad_before, last / s->height,
                         last % s->height * y->stride - y->pad_before +
                             (y->window - 1) * y->dilation + 1);
}

static row_span patches_read(const void *args, row_span made) {
    const window_step *s = args;
    const kernel_axis *y = &s->rows.y;
    const int64_t first = made.first / s->width, last = made.end / s->width - 1;
    return lines_between(
        y->output, s->rows.x.output, first / s->height,
        int_ceil_div(int_max(first % s->height + y->pad_before - y->window + 1, 0), y->stride),
        last / s->height, (last % s->height + y->pad_before) / y->stride + 1);
}

static window_rows rows_of(const window_geometry *g) {
    window_rows rows = {.channels = g->channels};
    plan_window_axes(g, &rows.y, &rows.x);
    return rows;
}

static tufa_status *add_step(planner *p, const ir_op *op, plan_chain chain, window_step *s,
                             const char *kernel, double taps) {
    const tensor_shape *out = &op->out->type.shape;
    TRY(epilogue_plan(p, op, chain, &s->epilogue));
    s->rows.filter_step = s->rows.channels;
    s->rows.out_step = s->epilogue.step;
    const double pixel_cycles = (double)int_max(s->rows.channels, VECTOR_CHANNELS) * taps / 8 +
                                (double)s->rows.channels * s->epilogue.rest.cycles;
    const double cycles = (double)shape_product(out, 0, 3) * pixel_cycles;
    s->span = plan_unit_share(LONGEST_SPAN, pixel_cycles, 1);
    s->lines_at_once = int_max(BLOCK_FLOATS / (s->width * s->rows.channels), 1);
    s->band = (plan_band){s->image,
                          s->epilogue.out,
                          s->rows.image_step * (int64_t)sizeof(float),
                          s->epilogue.step * (int64_t)sizeof(float),
                          out->dims[0] * s->height * s->width,
                          s->width,
                          0,
                          op->def == &op_conv2d_backprop_input ? patches_read : window_reads,
                          band_work};
    plan_buffer *buffers = p->plan->buffers.items;
    const bool by_channels = buffers[s->epilogue.out].by_columns =
        buffers[s->image].by_columns && s->rows.channels >= 2 * UNIT_CHANNELS &&
        cycles <= PLAN_CYCLES_PER_LOOK && op->def != &op_conv2d_backprop_input;
    return plan_add_step(
        p, (plan_step){op, kernel, s, by_channels ? channels_work : window_work,
                       by_channels ? s->rows.channels / UNIT_CHANNELS
                                   : out->dims[0] * s->height * int_ceil_div(s->width, s->span),
                       .cycles = cycles, .flops = 2 * taps * (double)shape_count(out),
                       .band = &s->band});
}

/* A depthwise kernel visits the padding too. */
static double taps_of(const ir_op *op, const window_rows *rows) {
    return op->in_count == 2 ? (double)rows->y.window * (double)rows->x.window
                             : plan_taps_inside(&rows->y, &rows->x);
}

bool takes_window(const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    bool across_channels = attrs->ksize.count == 4 && attrs->ksize.items[3] != 1;
    if (format_channels_first(attrs->data_format) || across_channels) return false;
    const window_geometry g = plan_window_of(op);
    const window_rows rows = rows_of(&g);
    return shape_last(&op->out->type.shape) / g.channels <= LARGEST_MULTIPLIER &&
           plan_window_stays_near(&g) &&
           (op->def == &op_max_pool || taps_of(op, &rows) <= PLAN_LONGEST_SUM);
}

/* With a channel to each group, a convolution is a depthwise one, and its filter lies as that one's
 * would. */
bool takes_groups_of_one(const ir_op *op) {
    return op->in[1]->type.shape.dims[2] == 1 && shape_last(&op->in[0]->type.shape) > 1 &&
           takes_window(op);
}

/* A depthwise filter with a multiplier is a plain one over repeated channels. */
static tufa_status *read_image(planner *p, const ir_op *op, window_step *s) {
    const tensor_shape *image = &op->in[0]->type.shape;
    const int64_t channels = shape_last(image);
    s->rows.channels = shape_last(&op->out->type.shape);
    TRY(plan_read_rows(p, op->in[0], &s->image, &s->rows.image_step));
    if (s->rows.channels == channels) return NULL;
    const plan_view given = {s->image, (int64_t[]){s->rows.image_step, 1, 0}};
    const ir_type repeated = {
        .dtype = TUFA_F32,
        .shape = SHAPE(shape_product(image, 0, 3), channels, s->rows.channels / channels)};
    s->rows.image_step = s->rows.channels;
    TRY(plan_temporary(p, shape_count(&repeated.shape) * (int64_t)sizeof(float), &s->image));
    return plan_copy(p, op, &repeated, given, (plan_view){.ref = s->image});
}

tufa_status *lower_window(planner *p, const ir_op *op, plan_chain chain) {
    const tensor_shape *image = &op->in[0]->type.shape;
    const kernel_set *kernels = plan_kernels_for(p, shape_last(&op->out->type.shape));
    const bool depthwise = op->in_count == 2;
    const window_geometry g = plan_window_of(op);
    window_rows rows = rows_of(&g);
    window_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (window_step){op->def == &op_max_pool ? kernels->max_pool : kernels->average_pool, rows,
                       .height = rows.y.output, .width = rows.x.output};
    TRY(read_image(p, op, s));
    s->image_size = shape_product(image, 1, 3) * s->rows.image_step;
    if (depthwise) {
        s->kernel = kernels->depthwise;
        TRY(plan_read(p, op->in[1], &s->filter));
    }
    return add_step(p, op, chain, s, depthwise ? "depthwise" : "pool", taps_of(op, &rows));
}

bool takes_transposed_conv(const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    for (int64_t i = 0; i < attrs->dilations.count; i++)
        if (attrs->dilations.items[i] != 1) return false;
    const window_geometry g = plan_window_of(op);
    return !format_channels_first(attrs->data_format) &&
           op->in[1]->type.shape.dims[2] == g.channels && plan_window_stays_near(&g) &&
           plan_patches_are_few(&g);
}

/* A product turns each input pixel into its patch of the output. The filter is that product's
 * right-hand matrix, transposed. */
static tufa_status *plan_patches(planner *p, const ir_op *op, plan_ref *out) {
    const tensor_shape *filter = &op->in[1]->type.shape;
    int64_t depth = shape_last(filter), patch = shape_product(filter, 0, 3);
    int64_t pixels = shape_product(&op->in[2]->type.shape, 0, 3);
    TRY(plan_temporary(p, pixels * patch * (int64_t)sizeof(float), out));
    gemm_spec spec = {
        .row_counts = {1, 1, 1, pixels},

        .tap_count = 1,
        .weights = op->in[1],
        .packing = {1, depth, patch, .depth_step = 1, .column_step = depth},
        .epilogue = epilogue_of_nothing(patch),
    };
    spec.epilogue.out = *out;
    TRY(plan_read_rows(p, op->in[2], &spec.a, &spec.pixel_step));
    spec.row_strides[GEMM_ROW_AXES - 1] = spec.pixel_step;
    return gemm_plan(p, op, &spec);
}

tufa_status *lower_transposed_conv(planner *p, const ir_op *op, plan_chain chain) {
    const tensor_shape *filter = &op->in[1]->type.shape;
    const window_geometry g = plan_window_of(op);
    window_rows rows = rows_of(&g);
    window_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (window_step){plan_kernels_for(p, rows.channels)->sum_patches, rows,
                       .height = rows.y.input, .width = rows.x.input};
    TRY(plan_patches(p, op, &s->image));
    plan_touch(p, s->image);
    s->rows.image_step = shape_product(filter, 0, 3);
    s->image_size = rows.y.output * rows.x.output * s->rows.image_step;
    double overlap = (double)int_ceil_div(rows.y.window, rows.y.stride) *
                     (double)int_ceil_div(rows.x.window, rows.x.stride);
    return add_step(p, op, chain, s, "patches", 2 * overlap);
}
