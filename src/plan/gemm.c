#include "plan/gemm.h"

enum {
    ROW_GRAIN = 6, /* whole tiles, for the widest kernels */
    FEWEST_ROWS = 4 * ROW_GRAIN,
    ENOUGH_ROWS = 11 * ROW_GRAIN, /* to pay for bringing a panel of weights into cache */
    MOST_ROWS = 32 * ROW_GRAIN,
    BLOCK_FLOATS = 48 << 10, /* of the left operand, and of the output: each a share of L2 */
    MACS_PER_CYCLE = 14,
};

typedef struct {
    gemm_spec spec;
    plan_ref w;
    void (*kernel)(const gemm_block *block);
    int64_t products, rows, block_rows, block_columns, row_blocks, column_blocks;
    bool columns_first; /* so that each thread reads its own part of the weights */
} gemm_step;

static void point_at_rows(const gemm_spec *s, const float *a, int64_t first, int64_t count,
                          const float **out) {
    enum { LAST = GEMM_ROW_AXES - 1 };
    for (int64_t done = 0; done < count;) {
        int64_t rest = first + done, offset = 0;
        int64_t run = int_min(count - done, s->row_counts[LAST] - rest % s->row_counts[LAST]);
        for (int axis = LAST; rest; rest /= s->row_counts[axis--])
            offset += rest % s->row_counts[axis] * s->row_strides[axis];
        for (int64_t i = 0; i < run; i++) out[done++] = a + offset + i * s->row_strides[LAST];
    }
}

typedef struct {
    int64_t a, matrix, row, column;
} gemm_product;

static gemm_product product_at(const gemm_step *g, int64_t index) {
    const gemm_batch *batch = &g->spec.batch;
    gemm_product product = {0};
    if (batch->side_by_side) product.column = index * g->spec.packing.columns;
    else product.row = index * g->rows;
    for (int axis = batch->shape.rank - 1; index; index /= batch->shape.dims[axis--]) {
        product.a += index % batch->shape.dims[axis] * batch->a_strides[axis];
        product.matrix += index % batch->shape.dims[axis] * batch->matrix_strides[axis];
    }
    return product;
}

static void run_block(const gemm_step *g, const plan_frame *frame, const gemm_product *product,
                      int64_t row, int64_t column) {
    static const int64_t one_run = 0;
    const gemm_spec *s = &g->spec;
    const float *a[MOST_ROWS], *w = frame->memory[g->w];
    map_area area = {product->row + row, int_min(g->block_rows, g->rows - row),
                     product->column + column,
                     int_min(g->block_columns, s->packing.columns - column)};
    point_at_rows(s, (const float *)frame->memory[s->a] + product->a, row, area.rows, a);
    g->kernel(&(gemm_block){
        .rows = area.rows,
        .columns = area.columns,
        .a = a,
        .taps = s->taps ? s->taps : &one_run,
        .tap_count = s->tap_count,
        .depth = s->packing.depth / s->tap_count,
        .w = w + product->matrix * gemm_packed_size(&s->packing) + column * s->packing.depth,
        .c = epilogue_output(&s->epilogue, frame, area.row, area.column),
        .c_step = s->epilogue.columns,
        .finish = epilogue_finish(&s->epilogue, frame, area.row, area.column),
    });
    epilogue_run_rest(&s->epilogue, frame, area);
}

static void gemm_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gemm_step *g = args;
    int64_t blocks = g->row_blocks * g->column_blocks;
    for (int64_t unit = first; unit < end; unit++) {
        int64_t block = unit % blocks;
        int64_t row = g->columns_first ? block % g->row_blocks : block / g->column_blocks;
        int64_t column = g->columns_first ? block / g->row_blocks : block % g->column_blocks;
        gemm_product product = product_at(g, unit / blocks);
        run_block(g, frame, &product, row * g->block_rows, column * g->block_columns);
    }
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

static gemm_packing packing_of(const weight_layout *layout) {
    gemm_packing packing;
    _Static_assert(sizeof packing <= sizeof layout->params, "a packing must fit in a layout");
    memcpy(&packing, layout->params, sizeof packing);
    return packing;
}

static void pack_weights(const weight_layout *layout, const void *plain, void *packed) {
    gemm_packing packing = packing_of(layout);
    gemm_pack(&packing, 0, gemm_panel_count(&packing), plain, packed);
}

static void unpack_weights(const weight_layout *layout, const void *packed, void *plain) {
    gemm_packing packing = packing_of(layout);
    gemm_unpack(&packing, packed, plain);
}

typedef struct {
    const gemm_packing *packing;
    plan_ref plain, packed;
} pack_step;

static void pack_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const pack_step *s = args;
    gemm_pack(s->packing, first, end, frame->memory[s->plain], frame->memory[s->packed]);
}

static tufa_status *plan_weights(planner *p, const ir_op *op, gemm_step *g) {
    const gemm_packing *packing = &g->spec.packing;
    int64_t floats = packing->matrices * gemm_packed_size(packing);
    weight_layout layout = {pack_weights, unpack_weights, .size = floats * (int64_t)sizeof(float)};
    memcpy(layout.params, packing, sizeof *packing);
    const tensor *constant = plan_constant_of(p, g->spec.weights);
    if (constant) return plan_pack(p, constant, &layout, &g->w);

    pack_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(plan_read(p, g->spec.weights, &s->plain));
    TRY(plan_temporary(p, layout.size, &g->w));
    s->packing = packing;
    s->packed = g->w;
    return plan_add_step(p, (plan_step){op, "pack", s, pack_work, gemm_panel_count(packing),
                                        .cycles = (double)floats});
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
    TRY(plan_weights(p, op, g));

    /* Fewer rows than a few still take the time to read the weights. */
    double weights = (double)g->products * (double)gemm_packed_size(&g->spec.packing);
    double results = (double)g->products * (double)g->rows * (double)spec->packing.columns;
    double cycles = weights * (double)int_max(g->rows, 3) / MACS_PER_CYCLE +
                    results * (0.25 + spec->epilogue.rest.cycles);
    choose_blocks(g, plan_task_count(p, cycles));
    return plan_add_step(p, (plan_step){op, thin ? "dot" : "gemm", g, gemm_work,
                                        g->products * g->row_blocks * g->column_blocks,
                                        .cycles = cycles,
                                        .flops = 2 * results * (double)spec->packing.depth});
}
