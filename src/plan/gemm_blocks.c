#include "plan/gemm_blocks.h"

#include "kernels/sparse.h"

enum {
    ROW_GRAIN = 6, /* whole tiles */
    SPARSE_ROW_GRAIN = 24,
    FEWEST_ROWS = 4 * ROW_GRAIN,
    ENOUGH_ROWS = 11 * ROW_GRAIN, /* to pay for bringing a panel of weights into cache */
    ROWS_PER_THREAD = 80, /* to hide the time that all the weights take to come from memory */
    NEAR_WEIGHTS = 256 << 10, /* floats that a small model keeps in L3 */
    ROWS_FOR_NEAR_WEIGHTS = 30,
    CACHED_WEIGHTS = 96 << 10, /* floats that stay in L2 from one block to the next */
    GATHERED_DEPTH = 512,
    GATHERED_COLUMNS = 256, /* that a thread multiplies the rows by, to pay for the copy */
    BLOCK_FLOATS = 48 << 10, /* of an operand or the output: each a share of L2 */
    GATHERED_FLOATS = 384 << 10, /* more, since they are read as one stream */
    FAR_FLOATS = 128 << 10, /* of output, which L2 then cannot hold */
};

/* Rows that are far apart compete for the same sets of L1, and are too many streams to prefetch. */
static bool is_worth_gathering(const gemm_spec *spec, int64_t rows, int64_t columns) {
    const gemm_packing *w = &spec->packing;
    return w->width > 1 && !spec->is_sparse && rows >= FEWEST_ROWS && w->depth >= GATHERED_DEPTH &&
           w->depth <= GEMM_LONGEST_SUM && columns >= GATHERED_COLUMNS &&
           (spec->tap_count == 1 || w->depth / spec->tap_count % GEMM_LINE == 0);
}

/* A very deep product gets narrower blocks, and if need be lower ones. */
static void shorten_units(gemm_blocks *b, int64_t rows, int64_t depth, int64_t column_grain) {
    const double cycles_each = (double)depth / GEMM_MACS_PER_CYCLE;
    b->columns = plan_unit_share(b->columns, cycles_each * (double)b->most_rows, column_grain);
    const int64_t height =
        plan_unit_share(b->most_rows, cycles_each * (double)b->columns, b->row_grain);
    if (height < b->most_rows) b->down = int_ceil_div(rows, b->most_rows = height);
}

gemm_blocks gemm_choose_blocks(const planner *p, const gemm_spec *spec, int64_t rows,
                               int64_t tasks) {
    const gemm_packing *w = &spec->packing;
    const int64_t products = shape_count(&spec->batch.shape),
                  weights = dim_mul(w->depth, w->columns);
    const int64_t wanted = int_ceil_div(tasks, products),
                  threads = int_min(p->plan->target.threads, wanted);
    const int64_t row_floats = int_clamp(spec->row_strides[GEMM_ROW_AXES - 1], 1, w->depth);

    /* Threads that divide the rows keep them from one step to the next, but each reads all the
     * weights. */
    const bool shares_rows =
        rows >= threads * (weights > NEAR_WEIGHTS ? ROWS_PER_THREAD : ROWS_FOR_NEAR_WEIGHTS) ||
        weights <= dim_mul(rows, row_floats + w->columns);
    gemm_blocks b = {
        .row_grain = spec->is_sparse ? SPARSE_ROW_GRAIN : ROW_GRAIN,
        .gathers = is_worth_gathering(spec, rows, shares_rows ? w->columns : w->columns / threads)};
    const int64_t fitting = b.gathers ? GATHERED_FLOATS / w->depth : BLOCK_FLOATS / row_floats;
    const int64_t grains = int_ceil_div(rows, b.row_grain);
    b.down = int_ceil_div(grains, int_clamp(fitting, ENOUGH_ROWS, GEMM_MOST_ROWS) / b.row_grain);
    if (shares_rows) {
        const int64_t parts = weights > CACHED_WEIGHTS ? threads : wanted;
        b.down = int_max(b.down, int_min(parts, rows / FEWEST_ROWS));
        if (b.down > threads) b.down = int_min(int_round_up(b.down, threads), grains);
    }
    b.most_rows = int_min(int_ceil_div(grains, b.down) * b.row_grain, rows);

    const int64_t across =
        int_max(int_ceil_div(wanted, b.down), int_ceil_div(w->columns, BLOCK_FLOATS / b.most_rows));
    const int64_t grain = spec->is_sparse ? SPARSE_WINDOW : gemm_column_grain(w, rows);
    b.columns = int_round_up(int_ceil_div(w->columns, across), grain);
    shorten_units(&b, rows, w->depth, grain);
    b.across = int_ceil_div(w->columns, b.columns);
    b.is_far = dim_mul(rows, w->columns) > FAR_FLOATS / products || threads > 1;
    b.rows_first = shares_rows && b.columns * w->depth <= BLOCK_FLOATS && weights <= CACHED_WEIGHTS;
    return b;
}

row_span gemm_block_rows(const gemm_blocks *blocks, int64_t rows, int64_t index) {
    const int64_t grains = int_ceil_div(rows, blocks->row_grain);
    return (row_span){grains * index / blocks->down * blocks->row_grain,
                      int_min(grains * (index + 1) / blocks->down * blocks->row_grain, rows)};
}
