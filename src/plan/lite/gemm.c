/* Quantized matrix products, and dense and grouped convolutions. A unit is a block of one product,
 * which first gathers its rows into the thread's scratch room. */
#include "ops/ops.h"
#include "plan/lite/product.h"

enum {
    ROW_GRAIN = 12, /* whole tiles, and whole groups of the finish */
    ENOUGH_ROWS = 48, /* to pay for widening the weights */
    BLOCK_NUMBERS = 12 << 10, /* of the gathered rows: most of L1 */
    MACS_PER_CYCLE = 22,
};

typedef struct {
    product_operands operands;
    int_windows windows; /* the geometry */
    /* The products are the points of a box. They are the groups of a convolution, side by side in
     * the output, or a batch of matrices, one below the other. */
    tensor_shape batch;
    int64_t row_strides[LIMIT_RANK], matrix_strides[LIMIT_RANK];
    bool grouped;
    int64_t rows, sample_rows; /* of one product; and that share a hybrid op's scale */
    int64_t block_rows, block_columns, row_blocks, column_blocks;
} gemm_step;

typedef struct {
    int64_t index, first_row, matrix;
} gemm_product;

static gemm_product product_at(const gemm_step *g, int64_t index) {
    gemm_product product = {.index = index};
    for (int axis = g->batch.rank - 1; index; index /= g->batch.dims[axis--]) {
        product.first_row += index % g->batch.dims[axis] * g->row_strides[axis];
        product.matrix += index % g->batch.dims[axis] * g->matrix_strides[axis];
    }
    return product;
}

static void gather_rows(const gemm_step *g, const plan_frame *frame, const gemm_product *product,
                        int64_t row, float *row_scales) {
    int_windows w = g->windows;
    w.images = lite_input_array(&g->operands.input, frame);
    w.first_channel = g->grouped ? product->index * w.depth : 0;
    w.first_pixel = product->first_row + row, w.pixels = int_min(g->block_rows, g->rows - row);
    w.rows = frame->scratch;
    frame->kernels->integer->gather(&w);
    const float *scales = frame->memory[g->operands.sample_scales];
    for (int64_t i = 0; scales && i < w.pixels; i++)
        row_scales[i] = scales[(w.first_pixel + i) / g->sample_rows];
}

static void run_block(const gemm_step *g, const plan_frame *frame, const gemm_product *product,
                      int64_t row, int64_t column, const float *row_scales) {
    const product_operands *o = &g->operands;
    const int_packing *w = &o->packing;
    frame->kernels->integer->gemm(&(int_gemm_block){
        .rows = int_min(g->block_rows, g->rows - row),
        .columns = int_min(g->block_columns, w->columns - column),
        .depth = w->depth,
        .a = frame->scratch,
        .filter = product_filter(
            o, frame, product->matrix * int_ceil_div(w->columns, w->width) + column / w->width),
        .results = {&o->finish, frame->memory[o->out],
                    row + (g->grouped ? 0 : product->index * g->rows),
                    column + (g->grouped ? product->index * w->columns : 0), o->channels,
                    row_scales, 1},
    });
}

static void gemm_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gemm_step *g = args;
    float row_scales[INT_BLOCK_ROWS];
    for (int64_t unit = first; unit < end; unit++) {
        int64_t column = unit % g->column_blocks, line = unit / g->column_blocks;
        int64_t row = line % g->row_blocks * g->block_rows;
        gemm_product product = product_at(g, line / g->row_blocks);
        if (unit == first || column == 0) gather_rows(g, frame, &product, row, row_scales);
        run_block(g, frame, &product, row, column * g->block_columns, row_scales);
    }
}

/* The size of `parts` nearly equal parts, in whole grains. */
static int64_t even_share(int64_t total, int64_t parts, int64_t grain) {
    return int_round_up(int_ceil_div(total, parts), grain);
}

/* Every block of columns gathers the rows anew, so the columns are cut only as far as the threads
 * need. */
static void choose_blocks(gemm_step *g, int64_t tasks, int64_t threads) {
    const int_packing *w = &g->operands.packing;
    const int64_t products = shape_count(&g->batch);
    int64_t height = int_clamp(BLOCK_NUMBERS / w->depth, ENOUGH_ROWS + ROW_GRAIN, INT_BLOCK_ROWS);
    int64_t row_parts = int_ceil_div(g->rows, height);
    g->block_rows = even_share(g->rows, row_parts, ROW_GRAIN / 2);
    g->row_blocks = int_ceil_div(g->rows, g->block_rows);
    int64_t column_parts = int_ceil_div(int_min(tasks, 4 * threads), products * g->row_blocks);
    g->block_columns = even_share(w->columns, column_parts, w->width);
    g->column_blocks = int_ceil_div(w->columns, g->block_columns);
}

static tufa_status *plan_gemm(planner *p, const ir_op *op, gemm_step *g, int64_t sample_size) {
    product_operands *o = &g->operands;
    const int_packing *w = &o->packing;
    bool takes;
    TRY(product_prepare(p, op, w->depth, o, &takes));
    if (!takes) return lower_reference(p, op);
    TRY(product_plan(p, op, sample_size, o));

    const int64_t products = shape_count(&g->batch);
    const double rows = (double)products * (double)g->rows, depth = (double)w->depth;
    const double weights = depth * (double)int_round_up(w->columns, w->width / 2);
    const double cycles = (rows + (double)products) * weights / MACS_PER_CYCLE +
                          rows * (depth / 8 + (double)w->columns * product_finish_cycles(o));
    choose_blocks(g, plan_task_count(p, cycles), p->plan->target.threads);
    return plan_add_step(
        p, (plan_step){op, "int gemm", g, gemm_work, products * g->row_blocks * g->column_blocks,
                       .scratch =
                           int_min(g->rows, g->block_rows) * w->depth * (int64_t)sizeof(int16_t) +
                           INT_SLACK,
                       .cycles = cycles, .flops = 2 * rows * depth * (double)w->columns});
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
    gemm_step *g;
    TRY_NEW(g, p->arena, 1);
    g->windows = (int_windows){.y = {1, 1, 1, 1, 1, 0},
                               .x = {all_rows, all_rows, 1, 1, 1, 0},
                               .channels = depth,
                               .depth = depth};
    g->operands.packing =
        (int_packing){shape_count(&filter_batch),     depth,           columns,
                      .matrix_step = depth * columns, .depth_step = 1, .column_step = depth};
    g->rows = all_rows, g->sample_rows = 1;
    if (shape_count(&filter_batch) > 1) {
        g->batch = batch_of(op->out), g->rows = x->dims[x->rank - 2];
        shape_broadcast_strides(&x_batch, g->batch.rank, g->row_strides);
        shape_broadcast_strides(&filter_batch, g->batch.rank, g->matrix_strides);
        for (int axis = 0; axis < g->batch.rank; axis++) g->row_strides[axis] *= g->rows;
    }
    return plan_gemm(p, op, g, depth);
}

/* It also takes a depthwise filter, as a group for each channel of the input. */
tufa_status *lower_lite_conv(planner *p, const ir_op *op) {
    const tensor_shape *image = &op->in[0]->type.shape, *filter = &op->in[1]->type.shape;
    const bool depthwise = op->def == &op_lite_depthwise_conv2d;
    window_geometry geometry;
    TRY(window_resolve(op->attrs, image, &filter->dims[1], &geometry));
    gemm_step *g;
    TRY_NEW(g, p->arena, 1);
    g->windows =
        (int_windows){.channels = geometry.channels, .depth = depthwise ? 1 : filter->dims[3]};
    lite_window_axes(&geometry, &g->windows.y, &g->windows.x);

    const int64_t groups = geometry.channels / g->windows.depth;
    const int64_t outputs = shape_last(&op->out->type.shape), depth = shape_count(filter) / outputs;
    const int64_t column_step = depthwise ? 1 : depth;
    g->operands.packing = (int_packing){groups,
                                        depth,
                                        outputs / groups,
                                        .matrix_step = outputs / groups * column_step,
                                        .depth_step = depthwise ? outputs : 1,
                                        .column_step = column_step};
    g->batch = SHAPE(groups), g->matrix_strides[0] = 1, g->grouped = true;
    g->sample_rows = g->windows.y.output * g->windows.x.output;
    g->rows = geometry.batch * g->sample_rows;
    return plan_gemm(p, op, g, shape_product(image, 1, 4));
}
