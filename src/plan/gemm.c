#include "plan/gemm.h"


enum {
    ROW_GRAIN = 6, /* whole tiles, for the widest kernels */
    FEWEST_ROWS = 4 * ROW_GRAIN,
    ENOUGH_ROWS = 11 * ROW_GRAIN, /* to pay for bringing a panel of weights into cache */
    MOST_ROWS = 32 * ROW_GRAIN,
    FAR_FLOATS = 128 << 10, /* of output, which L2 then cannot hold */
BLOCK_FLOATS = 48 << 10, /* of the left operand, and of the output: each a share of L2 */

};

typedef struct {
    gemm_spec spec;
    plan_ref w;
    void (*kernel)(const gemm_block *block);
    int64_t products, rows, block_rows, block_columns, row_blocks, column_blocks;
    bool columns_first; /* so that each thread reads its own part of the weights */
    bool rows_first, is_far;
    plan_band band;
} gemm_step;

static int64_t row_offset(const gemm_spec *s, int64_t row) {
    int64_t offset = 0;
    for (int axis = GEMM_ROW_AXES - 1; row; row /= s->row_counts[axis--])
        offset += row % s->row_counts[axis] * s->row_strides[axis];
    return offset;
}

static void point_at_rows(const gemm_spec *s, const float *a, int64_t first, int64_t count,
                          const float **out) {
    enum { LAST = GEMM_ROW_AXES - 1 };
    for (int64_t done = 0; done < count;) {
        int64_t row = first + done, offset = row_offset(s, row);
        int64_t run = int_min(count - done, s->row_counts[LAST] - row % s->row_counts[LAST]);
        for (int64_t i = 0; i < run; i++) out[done++] = a + offset + i * s->row_strides[LAST];
    }
}

typedef struct {
    const float *a;
    float *out; /* of the whole batch */
    int64_t matrix, row, column;
bool in_window; /* the output is a band that stays in cache */
} gemm_product;

static gemm_product product_at(const gemm_step *g, const float *a, float *out, int64_t index) {
    const gemm_batch *batch = &g->spec.batch;
    gemm_product product = {a, .out = out};
    if (batch->side_by_side) product.column = index * g->spec.packing.columns;
    else product.row = index * g->rows;
    for (int axis = batch->shape.rank - 1; index; index /= batch->shape.dims[axis--]) {
        product.a += index % batch->shape.dims[axis] * batch->a_strides[axis];
        product.matrix += index % batch->shape.dims[axis] * batch->matrix_strides[axis];
    }
    return product;
}

static void run_block(const gemm_step *g, const plan_frame *frame, const gemm_product *product,
                      row_span rows, int64_t column, int64_t columns) {
    static const int64_t one_run = 0;
    const gemm_spec *s = &g->spec;
    const float *a[MOST_ROWS], *w = frame->memory[g->w];
    map_area area = {product->row + rows.first, rows.end - rows.first, product->column + column,
                     int_min(columns, s->packing.columns - column)};
    point_at_rows(s, product->a, rows.first, area.rows, a);
    g->kernel(&(gemm_block){
        .rows = area.rows,
        .columns = area.columns,
        .a = a,
        .taps = s->taps ? s->taps : &one_run,
        .tap_count = s->tap_count,
        .depth = s->packing.depth / s->tap_count,
        .w = w + product->matrix * gemm_packed_size(&s->packing) + column * s->packing.depth,
        .c = product->out + area.row * s->epilogue.step + area.column,
        .c_step = s->epilogue.step,
        .finish = epilogue_finish(&s->epilogue, frame, area.row, area.column),
        .rows_first = g->rows_first && !product->in_window, .is_far = g->is_far && !product->in_window,
    });
    epilogue_run_rest(&s->epilogue, frame, product->out, area);
}

static void gemm_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gemm_step *g = args;
    int64_t blocks = g->row_blocks * g->column_blocks;
    for (int64_t unit = first; unit < end; unit++) {
        int64_t block = unit % blocks;
        int64_t row = g->columns_first ? block % g->row_blocks : block / g->column_blocks;
        int64_t column = g->columns_first ? block / g->row_blocks : block % g->column_blocks;
        gemm_product product = product_at(g, frame->memory[g->spec.a],
                                          frame->memory[g->spec.epilogue.out], unit / blocks);
        run_block(g, frame, &product,
                  (row_span){row * g->block_rows, int_min((row + 1) * g->block_rows, g->rows)},
                  column * g->block_columns, g->block_columns);
    }
}

static void band_work(const void *args, const plan_frame *frame, const void *in, void *out,
                      row_span made) {
    const gemm_step *g = args;
    const int64_t rows = made.end - made.first, parts = int_ceil_div(rows, MOST_ROWS);
    for (int64_t part = 0; part < parts; part++)
        for (int64_t index = 0; index < g->products; index++) {
            gemm_product product = product_at(g, in, out, index);
product.in_window = out != frame->memory[g->spec.epilogue.out];
            const row_span span = {made.first + rows * part / parts,
                                   made.first + rows * (part + 1) / parts};
            run_block(g, frame, &product, span, 0, g->spec.packing.columns);
        }
}

/* From the first row's first tap to the last one's last. */
static row_span band_reads(const void *args, row_span made) {
    const gemm_spec *s = &((const gemm_step *)args)->spec;
    const int64_t reach =
        (s->taps ? s->taps[s->tap_count - 1] : 0) + s->packing.depth / s->tap_count;
    return (row_span){row_offset(s, made.first) / s->pixel_step,
                      int_ceil_div(row_offset(s, made.end - 1) + reach, s->pixel_step)};
}

static const plan_band *describe_band(gemm_step *g) {
    const gemm_spec *s = &g->spec;
    if (g->products > 1 && !s->batch.side_by_side) return NULL;
    const int64_t size = sizeof(float);
    g->band = (plan_band){s->pixel_step ? s->a : 0,
                          s->epilogue.out,
                          s->pixel_step * size,
                          s->epilogue.step * size,
                          g->rows,
                          1,
                          s->packing.matrices * gemm_packed_size(&s->packing) * size,
                          band_reads,
                          band_work};
    return &g->band;
}

/* The size of `parts` nearly equal parts, in whole grains. */
static int64_t even_share(int64_t total, int64_t parts, int64_t grain) {
    return int_round_up(int_ceil_div(total, parts), grain);
}

/* Blocks fit the cache, and are then cut further until there is one for each task. */
static void choose_blocks(gemm_step *g, int64_t tasks) {
    const gemm_packing *w = &g->spec.packing;
    int64_t wanted = int_ceil_div(tasks, g->products);
    int64_t row_floats = int_clamp(g->spec.row_strides[GEMM_ROW_AXES - 1], 1, w->depth);
    int64_t height = int_clamp(BLOCK_FLOATS / row_floats, ENOUGH_ROWS, MOST_ROWS);
    g->columns_first = dim_mul(w->depth, w->columns) > dim_mul(g->rows, row_floats + w->columns);

    int64_t row_parts = int_ceil_div(g->rows, height);
    if (!g->columns_first) row_parts = int_max(row_parts, int_min(wanted, g->rows / FEWEST_ROWS));
    g->block_rows = even_share(g->rows, row_parts, ROW_GRAIN);
    g->row_blocks = int_ceil_div(g->rows, g->block_rows);

    /* With a row or two, the kernel takes four panels at once. */
    int64_t grain = g->rows <= 2 ? 4 * w->width : w->width;
    int64_t column_parts = int_max(int_ceil_div(wanted, g->row_blocks),
                                   int_ceil_div(w->columns, BLOCK_FLOATS / g->block_rows));
    g->block_columns = even_share(w->columns, column_parts, grain);
    g->column_blocks = int_ceil_div(w->columns, g->block_columns);
}

tufa_status *gemm_plan(planner *p, const ir_op *op, const gemm_spec *spec) {
    gemm_step *g;
    TRY_NEW(g, p->arena, 1);
    g->spec = *spec;
    const kernel_set *kernels = p->plan->target.kernels;
    bool thin = spec->packing.columns * 4 <= kernels->panel_width &&
                spec->packing.depth / spec->tap_count >= 2 * spec->packing.columns + 4;
    g->kernel = thin ? kernels->dot : kernels->gemm;
    g->spec.packing.width = thin ? 1 : kernels->panel_width;
    g->products = shape_count(&spec->batch.shape);
    g->rows = 1;
    for (int axis = 0; axis < GEMM_ROW_AXES; axis++) g->rows *= spec->row_counts[axis];
    TRY(gemm_plan_weights(p, op, spec->weights, &g->spec.packing, &g->w));

    /* Fewer rows than a few still take the time to read the weights. */
    double weights = (double)g->products * (double)gemm_packed_size(&g->spec.packing);
    double results = (double)g->products * (double)g->rows * (double)spec->packing.columns;
    double cycles = weights * (double)int_max(g->rows, 3) / GEMM_MACS_PER_CYCLE +
                    results * (0.25 + spec->epilogue.rest.cycles);
    choose_blocks(g, plan_task_count(p, cycles));
    g->rows_first =
        g->block_columns * spec->packing.depth <= BLOCK_FLOATS && !g->columns_first;
    g->is_far = results > FAR_FLOATS;
    return plan_add_step(p, (plan_step){op, thin ? "dot" : "gemm", g, gemm_work,
                                        g->products * g->row_blocks * g->column_blocks,
                                        .cycles = cycles,
                                        .flops = 2 * results * (double)spec->packing.depth,
                                        .band = describe_band(g)});
}
