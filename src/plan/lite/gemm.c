#include "plan/lite/gemm.h"

enum {
    ROW_GRAIN = 6, /* whole tiles */
    ENOUGH_ROWS = 10 * ROW_GRAIN, /* to pay for widening the weights */
    BLOCK_NUMBERS = 12 << 10, /* of the gathered rows: most of L1 */
    MOST_NUMBERS = 16 << 20, /* likewise, unless one row has more */
    CYCLES_PER_RUN = 4, /* that is gathered */
};

/* A thread's scratch. It lasts from one task to the next, so blocks of the same rows gather once.
 */
typedef struct {
    int64_t line; /* 1 + the index of the block of rows, counted through the products */
    float scales[INT_BLOCK_ROWS];
    _Alignas(MEM_ALIGNMENT) int16_t rows[];
} gathered_rows;

typedef struct {
    int64_t index;
    gemm_place at;
} gemm_product;

static void gather_rows(const lite_gemm *g, const plan_frame *frame, const gemm_product *product,
                        int64_t row, gathered_rows *out) {
    int_windows w = g->windows;
    w.images = lite_input_array(&g->operands.input, frame);
    w.first_channel = product->index * g->channel_stride;
    w.first_pixel = product->at.a + row, w.pixels = int_min(g->block_rows, g->rows - row);
    w.for_quads = g->operands.packing.in_quads, w.rows = out->rows;
    frame->kernels->integer->gather(&w);
    const float *scales = frame->memory[g->operands.sample_scales];
    for (int64_t i = 0; scales && i < w.pixels; i++)
        out->scales[i] = scales[(w.first_pixel + i) / g->sample_rows];
}

static void run_block(const lite_gemm *g, const plan_frame *frame, const gemm_product *product,
                      int64_t row, int64_t column, const gathered_rows *a) {
    const product_operands *o = &g->operands;
    const int_packing *w = &o->packing;
    const integer_kernels *kernels = frame->kernels->integer;
    (w->width == 1 ? kernels->dot : kernels->gemm)(&(int_gemm_block){
        .rows = int_min(g->block_rows, g->rows - row),
        .columns = int_min(g->block_columns, w->columns - column),
        .depth = w->depth,
        .a = a->rows,
        .source = &o->input.array,
        .filter = product_filter(
            o, frame, product->at.matrix * int_ceil_div(w->columns, w->width) + column / w->width),
        .results = {&o->finish, frame->memory[o->out], product->at.row + row,
                    product->at.column + column, o->channels, a->scales, 1},
    });
}

static void gemm_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const lite_gemm *g = args;
    gathered_rows *a = frame->scratch;
    for (int64_t unit = first; unit < end; unit++) {
        int64_t column = unit % g->column_blocks, line = unit / g->column_blocks;
        int64_t row = line % g->row_blocks * g->block_rows;
        gemm_product product = {.index = line / g->row_blocks};
        product.at = gemm_batch_at(&g->batch, product.index, g->rows, g->operands.packing.columns);
        if (a->line != line + 1) gather_rows(g, frame, &product, row, a);
        a->line = line + 1;
        run_block(g, frame, &product, row, column * g->block_columns, a);
    }
}

/* The size of `parts` nearly equal parts, in whole grains. */
static int64_t even_share(int64_t total, int64_t parts, int64_t grain) {
    return int_round_up(int_ceil_div(total, parts), grain);
}

static double macs_per_cycle(const lite_gemm *g) { return g->operands.packing.in_quads ? 44 : 22; }

/* To gather one row, and multiply it by so many columns. */
static double row_cycles(const lite_gemm *g, int64_t columns) {
    const int_windows *in = &g->windows;
    const int_packing *w = &g->operands.packing;
    const bool is_joined = in->depth == in->channels && in->x.dilation == 1;
    const int64_t runs = in->y.window * (is_joined ? 1 : in->x.window);
    const double lanes = (double)int_round_up(columns, (w->width + 1) / 2);
    return (double)(runs - 1) * CYCLES_PER_RUN +
           (double)w->depth * (0.125 + lanes / macs_per_cycle(g)) +
           (double)columns * product_finish_cycles(&g->operands);
}

/* Blocks of rows fit the cache, and their columns are cut until there is a block for each task.
 * Both are cut further if a block would take too long. */
static void choose_blocks(lite_gemm *g, int64_t tasks) {
    const int_packing *w = &g->operands.packing;
    const int64_t products = shape_count(&g->batch.shape);
    int64_t height = int_clamp(BLOCK_NUMBERS / w->depth, ENOUGH_ROWS, INT_BLOCK_ROWS);
    int64_t row_parts = int_ceil_div(g->rows, height);
    height = int_clamp(MOST_NUMBERS / w->depth, 1, even_share(g->rows, row_parts, ROW_GRAIN));
    const int64_t column_parts = int_ceil_div(tasks, products * int_ceil_div(g->rows, height));
    const double column_cycles =
        (double)int_min(height, g->rows) *
        ((double)w->depth / macs_per_cycle(g) + product_finish_cycles(&g->operands));
    g->block_columns =
        plan_unit_share(even_share(w->columns, column_parts, w->width), column_cycles, w->width);
    g->block_rows = plan_unit_share(height, row_cycles(g, g->block_columns), 1);
    g->row_blocks = int_ceil_div(g->rows, g->block_rows);
    g->column_blocks = int_ceil_div(w->columns, g->block_columns);
}

tufa_status *lite_gemm_plan(planner *p, const ir_op *op, lite_gemm *g) {
    const int_packing *w = &g->operands.packing;
    const int64_t products = shape_count(&g->batch.shape);
    const double rows = (double)products * (double)g->rows, depth = (double)w->depth;
    const double weights = depth * (double)int_round_up(w->columns, (w->width + 1) / 2);
    const double cycles =
        (double)products * weights / macs_per_cycle(g) + rows * row_cycles(g, w->columns);
    choose_blocks(g, plan_task_count(p, cycles));
    const int64_t numbers = int_min(g->rows, g->block_rows) * w->depth;
    return plan_add_step(
        p, (plan_step){op, w->width == 1 ? "int dot" : "int gemm", g, gemm_work,
                       products * g->row_blocks * g->column_blocks,
                       .scratch = (int64_t)sizeof(gathered_rows) + 2 * numbers + INT_SLACK,
                       .resumes = true, .cycles = cycles,
                       .flops = 2 * rows * depth * (double)w->columns});
}
