/* Quantized matrix products, and dense, grouped and transposed convolutions. */
#include "ops/ops.h"
#include "plan/lite/gemm.h"

static tufa_status *plan_gemm(planner *p, const ir_op *op, lite_gemm *g, int64_t sample_size) {
    product_operands *o = &g->operands;
    int_packing *w = &o->packing;
    bool takes;
    TRY(product_prepare(p, op, w->depth, o, &takes));
    if (!takes) return lower_reference(p, op);
    const bool thin = 4 * w->columns <= w->width && w->depth >= 4 * w->width * w->columns;
    if (thin && o->finish.mode != FINISH_WIDE) w->width = 1, w->in_quads = false;
    TRY(product_plan(p, op, sample_size, o));
    return lite_gemm_plan(p, op, g);
}

static int_windows plain_rows(int64_t rows, int64_t depth) {
    return (int_windows){
        .y = {1, 1, 1, 1, 1, 0}, .x = {rows, rows, 1, 1, 1, 0}, .channels = depth, .depth = depth};
}

static tensor_shape batch_of(const ir_value *value) {
    tensor_shape shape = value->type.shape;
    shape.rank -= 2;
    return shape;
}

tufa_status *lower_lite_mat_mul(planner *p, const ir_op *op) {
    const tensor_shape *x = &op->in[0]->type.shape;
    const tensor_shape x_batch = batch_of(op->in[0]), filter_batch = batch_of(op->in[1]);
    const int64_t depth = shape_last(x), columns = shape_last(&op->out->type.shape);
    const int64_t all_rows = shape_count(x) / depth;
    lite_gemm *g;
    TRY_NEW(g, p->arena, 1);
    g->windows = plain_rows(all_rows, depth);
    g->operands.packing =
        (int_packing){shape_count(&filter_batch),     depth,           columns,
                      .matrix_step = depth * columns, .depth_step = 1, .column_step = depth};
    g->rows = all_rows, g->sample_rows = 1;
    if (shape_count(&filter_batch) > 1) {
        gemm_batch *batch = &g->batch;
        batch->shape = batch_of(op->out), g->rows = x->dims[x->rank - 2];
        shape_broadcast_strides(&x_batch, batch->shape.rank, batch->a_strides);
        shape_broadcast_strides(&filter_batch, batch->shape.rank, batch->matrix_strides);
        for (int axis = 0; axis < batch->shape.rank; axis++) batch->a_strides[axis] *= g->rows;
    }
    return plan_gemm(p, op, g, depth);
}

/* It also takes a depthwise filter, as a group for each channel of the input. */
tufa_status *lower_lite_conv(planner *p, const ir_op *op) {
    const tensor_shape *image = &op->in[0]->type.shape, *filter = &op->in[1]->type.shape;
    const bool depthwise = op->def == &op_lite_depthwise_conv2d;
    window_geometry geometry;
    TRY(window_resolve(op->attrs, image, &filter->dims[1], &geometry));
    if (!plan_window_stays_near(&geometry)) return lower_reference(p, op);
    lite_gemm *g;
    TRY_NEW(g, p->arena, 1);
    g->windows =
        (int_windows){.channels = geometry.channels, .depth = depthwise ? 1 : filter->dims[3]};
    plan_window_axes(&geometry, &g->windows.y, &g->windows.x);

    const int64_t groups = geometry.channels / g->windows.depth;
    const int64_t outputs = shape_last(&op->out->type.shape), depth = shape_count(filter) / outputs;
    const int64_t column_step = depthwise ? 1 : depth;
    g->operands.packing = (int_packing){groups,
                                        depth,
                                        outputs / groups,
                                        .matrix_step = outputs / groups * column_step,
                                        .depth_step = depthwise ? outputs : 1,
                                        .column_step = column_step};
    g->batch = (gemm_batch){SHAPE(groups), .matrix_strides = {1}, .side_by_side = true};
    g->channel_stride = g->windows.depth;
    g->sample_rows = g->windows.y.output * g->windows.x.output;
    g->rows = geometry.batch * g->sample_rows;
    return plan_gemm(p, op, g, shape_product(image, 1, 4));
}

typedef struct {
    product_operands operands;
    int_patch_row row; /* the geometry */
    plan_ref patches;
} patch_step;

static void patch_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const patch_step *s = args;
    const product_operands *o = &s->operands;
    const float *scales = frame->memory[o->sample_scales];
    int_patch_row r = s->row;
    const int64_t image_size = r.y.output * r.x.output * r.y.window * r.x.window * r.channels;
    for (int64_t line = first; line < end; line++) {
        const int64_t image = line / r.y.input;
        r.row = line % r.y.input;
        r.patches = (const int32_t *)frame->memory[s->patches] + image * image_size;
        r.results = (int_results){&o->finish,
                                  frame->memory[o->out],
                                  line * r.x.input,
                                  0,
                                  r.channels,
                                  scales ? scales + image : NULL,
                                  0};
        frame->kernels->integer->sum_patches(&r);
    }
}

/* A product for each place of the window gives every input pixel its patch of sums. */
static tufa_status *plan_patches(planner *p, const ir_op *op, patch_step *s) {
    const int_packing *w = &s->operands.packing;
    const int64_t pixels = shape_product(&op->in[0]->type.shape, 0, 3),
                  patch = w->matrices * w->columns;
    lite_gemm *g;
    int32_t *zeros;
    TRY(plan_temporary(p, pixels * patch * (int64_t)sizeof(int32_t) + INT_SLACK, &s->patches));
    TRY_NEW(g, p->arena, 1);
    TRY_NEW(zeros, p->arena, patch + w->width);
    *g =
        (lite_gemm){{s->operands.input, .packing = *w, .filter = s->operands.filter,
                     .out = s->patches, .finish = {FINISH_NONE, .start = zeros}, .channels = patch},
                    plain_rows(pixels, w->depth),
                    {SHAPE(w->matrices), .matrix_strides = {1}, .side_by_side = true},
                    .rows = pixels};
    return lite_gemm_plan(p, op, g);
}

tufa_status *lower_lite_transposed_conv(planner *p, const ir_op *op) {
    const tensor_shape *out = &op->out->type.shape, *filter = &op->in[1]->type.shape;
    const int64_t places = shape_product(filter, 1, 3), depth = filter->dims[3];
    window_geometry g;
    TRY(window_resolve(op->attrs, out, &filter->dims[1], &g));
    if (!plan_window_stays_near(&g) || !plan_patches_are_few(&g)) return lower_reference(p, op);
    patch_step *s;
    TRY_NEW(s, p->arena, 1);
    product_operands *o = &s->operands;
    int_patch_row *r = &s->row;
    plan_window_axes(&g, &r->y, &r->x);
    r->channels = g.channels;
    const int64_t overlap =
        int_ceil_div(r->y.window, r->y.stride) * int_ceil_div(r->x.window, r->x.stride);
    o->packing = (int_packing){places,          depth,
                               r->channels,     .matrix_step = depth,
                               .depth_step = 1, .column_step = places * depth};
    bool takes;
    TRY(product_prepare(p, op, overlap * depth, o, &takes));
    if (!takes || r->y.dilation > 1 || r->x.dilation > 1 ||
        (o->finish.mode == FINISH_WIDE && overlap * depth > INT_SAFE_DEPTH))
        return lower_reference(p, op);
    TRY(product_plan(p, op, shape_product(&op->in[0]->type.shape, 1, 4), o));
    TRY(plan_patches(p, op, s));
    const double cycles =
        (double)shape_count(out) * ((double)overlap / 4 + product_finish_cycles(o));
    return plan_add_step(
        p, (plan_step){op, "int patches", s, patch_work, g.batch * r->y.input, .cycles = cycles});
}
