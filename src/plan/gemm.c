#include "kernels/sparse.h"
#include "plan/columns.h"
#include "plan/gemm_blocks.h"

typedef struct {
    gemm_spec spec;
    plan_ref w;
    const kernel_set *kernels;
    void (*multiply)(const gemm_block *block);
    int64_t products, rows, tap_depth;
    gemm_blocks blocks;
    plan_band band;
    plan_columns columns;
} gemm_step;

/* The rows that a thread has gathered. */
typedef struct {
    int64_t line_after; /* of blocks, counted through the products; 0 for none */
    _Alignas(MEM_ALIGNMENT) float floats[];
} gemm_scratch;

static int64_t row_offset(const gemm_spec *s, int64_t row) {
    int64_t offset = 0;
    for (int axis = GEMM_ROW_AXES - 1; row; row /= s->row_counts[axis--])
        offset += row % s->row_counts[axis] * s->row_strides[axis];
    return offset;
}

static void point_at_rows(const gemm_spec *s, const float *a, int64_t first, int64_t count,
                          const float **out) {
    enum { LAST = GEMM_ROW_AXES - 1 };
    if (first + count <= s->row_counts[LAST]) {
        for (int64_t i = 0; i < count; i++) out[i] = a + (first + i) * s->row_strides[LAST];
        return;
    }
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
} gemm_product;

static gemm_product product_at(const gemm_step *g, const float *a, float *out, int64_t index) {
    const gemm_place at = gemm_batch_at(&g->spec.batch, index, g->rows, g->spec.packing.columns);
    return (gemm_product){a + at.a, out, at.matrix, at.row, at.column};
}

/* Describes these rows of the left operand, whose addresses go in `a`. */
static gemm_block block_of_rows(const gemm_step *g, const gemm_product *product, row_span rows,
                                const float **a) {
    static const int64_t one_run = 0;
    const gemm_spec *s = &g->spec;
    point_at_rows(s, product->a, rows.first, rows.end - rows.first, a);
    return (gemm_block){.rows = rows.end - rows.first,
                        .a = a,
                        .taps = s->taps ? s->taps : &one_run,
                        .tap_count = s->tap_count,
                        .depth = g->tap_depth,
                        .c_step = s->epilogue.step,
                        .rows_first = g->blocks.rows_first,
                        .is_far = g->blocks.is_far};
}

/* `area` is within the product. */
static void run_block(const gemm_step *g, const plan_frame *frame, const gemm_product *product,
                      gemm_block *block, map_area area) {
    const gemm_spec *s = &g->spec;
    const float *w = frame->memory[g->w];
    if (s->is_sparse) block->w = sparse_window_at(w, area.column);
    else
        block->w =
            w + product->matrix * gemm_packed_size(&s->packing) + area.column * s->packing.depth;
    area.row += product->row;
    area.column += product->column;
    block->columns = area.columns;
    block->backward = frame->backward;
    block->c = product->out + area.row * s->epilogue.step + area.column;
    block->finish = epilogue_finish(&s->epilogue, frame, area.row, area.column);
    g->multiply(block);
    epilogue_run_rest(&s->epilogue, frame, product->out, area);
}

/* Every row of a lone product that is one block tall. */
static void columns_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gemm_step *g = args;
    const float *a[GEMM_MOST_ROWS];
    const gemm_product product = {frame->memory[g->spec.a],
                                  .out = frame->memory[g->spec.epilogue.out]};
    gemm_block block = block_of_rows(g, &product, (row_span){0, g->rows}, a);
    run_block(g, frame, &product, &block, (map_area){0, g->rows, first, end - first});
}

static void gemm_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gemm_step *g = args;
    const gemm_blocks *b = &g->blocks;
    const float *a[GEMM_MOST_ROWS];
    gemm_scratch *kept = frame->scratch;
    if (g->products * b->down * b->across == 1 && !b->gathers) { /* a tiny one notices divisions */
        columns_work(g, frame, 0, g->spec.packing.columns);
        return;
    }
    for (int64_t unit = first; unit < end;) {
        /* Products that lie side by side share their rows' cache lines, so they take turns at each
         * block. */
        const int64_t line = unit / b->across;
        const bool abreast = g->spec.batch.side_by_side;
        const gemm_product product =
            product_at(g, frame->memory[g->spec.a], frame->memory[g->spec.epilogue.out],
                       abreast ? line % g->products : line / b->down);
        const row_span rows =
            gemm_block_rows(b, g->rows, abreast ? line / g->products : line % b->down);
        gemm_block block = block_of_rows(g, &product, rows, a);
        if (b->gathers) {
            if (kept->line_after != line + 1) g->kernels->gather_rows(&block, kept->floats);
            kept->line_after = line + 1;
            block.gathered = kept->floats;
        }
        for (int64_t column = (unit - line * b->across) * b->columns;
             column < g->spec.packing.columns && unit < end; column += b->columns, unit++)
            run_block(g, frame, &product, &block,
                      (map_area){rows.first, block.rows, column,
                                 int_min(b->columns, g->spec.packing.columns - column)});
    }
}

static void band_work(const void *args, const plan_frame *frame, const void *in, void *out,
                      row_span made) {
    const gemm_step *g = args;
    const int64_t count = made.end - made.first, parts = int_ceil_div(count, GEMM_MOST_ROWS);
    const float *a[GEMM_MOST_ROWS];
    for (int64_t part = 0; part < parts; part++)
        for (int64_t index = 0; index < g->products; index++) {
            const gemm_product product = product_at(g, in, out, index);
            const row_span rows = {made.first + count * part / parts,
                                   made.first + count * (part + 1) / parts};
            gemm_block block = block_of_rows(g, &product, rows, a);
            if (out != frame->memory[g->spec.epilogue.out]) block.rows_first = block.is_far = false;
            run_block(g, frame, &product, &block,
                      (map_area){rows.first, block.rows, 0, g->spec.packing.columns});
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
    g->band = (plan_band){s->a,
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

static const plan_columns *describe_columns(gemm_step *g) {
    const gemm_spec *s = &g->spec;
    if (g->products > 1 || g->rows > GEMM_MOST_ROWS || g->blocks.gathers || s->is_sparse)
        return NULL;
    g->columns = (plan_columns){s->epilogue.out, s->packing.columns, s->epilogue.step,
                                gemm_column_grain(&s->packing, g->rows), .work = columns_work};
    return &g->columns;
}

tufa_status *gemm_plan(planner *p, const ir_op *op, const gemm_spec *spec) {
    gemm_step *g;
    TRY_NEW(g, p->arena, 1);
    *g = (gemm_step){*spec, .kernels = plan_kernels_for(p, spec->packing.columns),
                     .products = shape_count(&spec->batch.shape), .rows = 1,
                     .tap_depth = spec->packing.depth / spec->tap_count};
    gemm_packing *w = &g->spec.packing;
    const bool thin =
        w->columns * 4 <= g->kernels->panel_width && g->tap_depth >= 2 * w->columns + 4;
    w->width = thin ? 1 : g->kernels->panel_width;
    for (int axis = 0; axis < GEMM_ROW_AXES; axis++) g->rows *= spec->row_counts[axis];
    double density;
    TRY(gemm_plan_sparse_weights(p, spec, &density, &g->w));
    const bool sparse = g->spec.is_sparse = density < 1;
    if (!sparse) TRY(gemm_plan_weights(p, op, spec->weights, w, &g->w));
    g->multiply = sparse ? g->kernels->sparse_gemm : thin ? g->kernels->dot : g->kernels->gemm;

    /* Fewer rows than a few still take the time to read the weights. */
    const int64_t lanes = thin ? w->columns : int_round_up(w->columns, g->kernels->lanes);
    const double weights =
        fmin(2 * density, 1) * (double)g->products * (double)w->depth * (double)lanes;
    const double results = (double)g->products * (double)g->rows * (double)w->columns;
    const double cycles = weights * (double)int_max(g->rows, 3) / GEMM_MACS_PER_CYCLE +
                          results * (0.25 + spec->epilogue.rest.cycles);
    const gemm_blocks b = g->blocks =
        gemm_choose_blocks(p, &g->spec, g->rows, plan_task_count(p, cycles));
    const int64_t gathered =
        b.most_rows * int_round_up(w->depth, GEMM_LINE) * (int64_t)sizeof(float);
    p->plan->buffers.items[spec->epilogue.out].by_columns =
        g->products * b.down < int_min(p->plan->target.threads, b.across);
    return plan_add_step(
        p,
        (plan_step){op,
                    sparse ? "sparse"
                    : thin ? "dot"
                           : "gemm",
                    g, gemm_work, g->products * b.down * b.across,
                    .scratch = b.gathers ? (int64_t)sizeof(gemm_scratch) + gathered : 0,
                    .resumes = b.gathers, .cycles = cycles, .flops = 2 * results * (double)w->depth,
                    .band = describe_band(g), .columns = describe_columns(g)});
}
