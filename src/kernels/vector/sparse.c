/* Products with sparse weights. A tile of rows is turned on its side, so that a weight multiplies
 * whole vectors. Each sum takes its terms in order of depth, and so equals the dense kernel's. */
#include "kernels/sparse.h"

#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/vec_transpose.h"

/* A tile's height, at which a slice of it about fills L1. */
enum { MOST_VECTORS = VEC_LANES > 8 ? 2 : 3, MOST_ROWS = MOST_VECTORS * VEC_LANES };

/* Lane i of `vectors` neighbouring vectors is row i of the tile. */
typedef struct {
    vec_f32 inputs[(SPARSE_SLICE + 1) * MOST_VECTORS], sums[SPARSE_WINDOW * MOST_VECTORS];
    int64_t row, rows, vectors;
    bool has_non_finite;
} sideways;

/* Turns `lanes` places of a vector's worth of rows. Gives NaN in the lanes that are not finite. */
ALWAYS_INLINE vec_f32 turn_inputs(const float *const *a, int64_t at, int lanes, vec_f32 *to,
                                  int64_t step) {
    vec_f32 v[VEC_LANES], probe = vec_splat(0);
    VEC_FOR(i, VEC_LANES) v[i] = vec_load_some(a[i] + at, lanes);
    vec_transpose(v);
    VEC_FOR(i, VEC_LANES) {
        probe = vec_fma(v[i], vec_splat(0), probe);
        if (i < lanes) to[i * step] = v[i];
    }
    return probe;
}

/* Rows past the tile's end repeat its last. */
static void load_slice(const gemm_block *g, int64_t first, int64_t depth, sideways *s) {
    const int64_t step = s->vectors;
    vec_f32 probe = vec_splat(0);
    for (int64_t v = 0; v < step; v++) {
        const float *a[VEC_LANES];
        VEC_FOR(i, VEC_LANES) a[i] = g->a[s->row + int_min(v * VEC_LANES + i, s->rows - 1)];
        s->inputs[SPARSE_SLICE * step + v] = vec_splat(0);
        for (int64_t k = 0; k < depth;) {
            const int64_t within = (first + k) % g->depth,
                          end = int_min(depth, k + g->depth - within);
            const int64_t shift = g->taps[(first + k) / g->depth] + within - k;
            for (; k + VEC_LANES <= end; k += VEC_LANES)
                probe += turn_inputs(a, shift + k, VEC_LANES, s->inputs + k * step + v, step);
            if (k < end)
                probe += turn_inputs(a, shift + k, (int)(end - k), s->inputs + k * step + v, step);
            k = end;
        }
    }
    s->has_non_finite = isnan(vec_sum(probe));
}

ALWAYS_INLINE const sparse_group *multiply(const sparse_group *group, int64_t columns, bool resumes,
                                           sideways *s, int vectors) {
    for (; columns > 0; columns -= SPARSE_GROUP, group = sparse_next(group)) {
        vec_f32 sums[SPARSE_GROUP][MOST_VECTORS];
        VEC_FOR(j, SPARSE_GROUP)
            VEC_FOR(v, vectors)
                sums[j][v] = resumes ? s->sums[group->columns[j] * vectors + v] : vec_splat(0);
        for (const sparse_step *step = group->steps; step < group->steps + group->length; step++)
            VEC_FOR(j, SPARSE_GROUP) {
                const vec_f32 w = vec_splat(step->weights[j]);
                const vec_f32 *x = s->inputs + (size_t)step->depths[j] * (size_t)vectors;
                VEC_OPAQUE(x);
                VEC_FOR(v, vectors) sums[j][v] = vec_fma(x[v], w, sums[j][v]);
            }
        VEC_FOR(j, SPARSE_GROUP)
            VEC_FOR(v, vectors) s->sums[group->columns[j] * vectors + v] = sums[j][v];
    }
    return group;
}

static const sparse_group *multiply_slice(const sparse_group *group, int64_t columns, bool resumes,
                                          sideways *s) {
    if (s->vectors == 1) return multiply(group, columns, resumes, s, 1);
    if (s->vectors == 2) return multiply(group, columns, resumes, s, 2);
    return multiply(group, columns, resumes, s, MOST_VECTORS);
}

ALWAYS_INLINE vec_i32 count_non_finite(vec_f32 x) { return vec_is_nan(x * 0) & 1; }

/* Zero times NaN or infinity is NaN, so a column is spoiled by any such input that it skipped. */
static void spoil(const sparse_group *group, const sparse_group *end, int64_t depth, sideways *s) {
    for (int64_t v = 0; v < s->vectors; v++) {
        vec_i32 all = {0};
        for (int64_t k = 0; k < depth; k++) all += count_non_finite(s->inputs[k * s->vectors + v]);
        for (const sparse_group *at = group; at < end; at = sparse_next(at))
            for (int j = 0; j < SPARSE_GROUP; j++) {
                vec_i32 met = {0};
                for (uint32_t i = 0; i < at->length; i++)
                    met += count_non_finite(s->inputs[at->steps[i].depths[j] * s->vectors + v]);
                vec_f32 *sum = &s->sums[at->columns[j] * s->vectors + v];
                *sum = vec_select(met < all, vec_splat(NAN), *sum);
            }
    }
}

ALWAYS_INLINE void finish_square(const gemm_block *g, const vec_f32 *sums, int64_t step,
                                 int64_t row, int64_t rows, int64_t column, int lanes) {
    const int64_t offset = row * g->c_step + column;
    vec_f32 v[VEC_LANES];
    VEC_FOR(i, VEC_LANES) v[i] = i < lanes ? sums[i * step] : vec_splat(0);
    vec_transpose(v);
    if (lanes == VEC_LANES && rows >= VEC_LANES) {
        finish_column(&g->finish, v, VEC_LANES, column, VEC_LANES, g->c, offset, g->c_step);
        return;
    }
    vec_f32 held[VEC_LANES]; /* so that `v` stays in registers */
    VEC_FOR(i, VEC_LANES) held[i] = v[i];
    for (int64_t i = 0; i < int_min(rows, VEC_LANES); i++)
        finish_column(&g->finish, &held[i], 1, column, lanes, g->c, offset + i * g->c_step, 0);
}

static void finish_window(const gemm_block *shared, int64_t column, int64_t columns,
                          const sideways *s) {
    const gemm_block g = *shared; /* which the stores cannot alias */
    const int64_t step = s->vectors;
    for (int64_t v = 0; v < step; v++) {
        const int64_t row = s->row + v * VEC_LANES, rows = s->rows - v * VEC_LANES;
        int64_t j = 0;
        for (; j + VEC_LANES <= columns; j += VEC_LANES)
            finish_square(&g, s->sums + j * step + v, step, row, rows, column + j, VEC_LANES);
        if (j < columns)
            finish_square(&g, s->sums + j * step + v, step, row, rows, column + j,
                          (int)(columns - j));
    }
}

static void run_tile(const gemm_block *g, sideways *s) {
    const int64_t whole_depth = g->tap_count * g->depth;
    const sparse_group *group = (const sparse_group *)g->w;
    for (int64_t column = 0; column < g->columns; column += SPARSE_WINDOW) {
        const int64_t columns = int_min(g->columns - column, SPARSE_WINDOW);
        for (int64_t k = 0; k < whole_depth; k += SPARSE_SLICE) {
            const int64_t depth = int_min(whole_depth - k, SPARSE_SLICE);
            if (column == 0 || depth < whole_depth) load_slice(g, k, depth, s);
            const sparse_group *next = multiply_slice(group, columns, k > 0, s);
            if (s->has_non_finite) spoil(group, next, depth, s);
            group = next;
        }
        finish_window(g, column, columns, s);
    }
}

void VEC_NAME(kernel_sparse_gemm)(const gemm_block *g) {
    sideways s;
    for (s.row = 0; s.row < g->rows; s.row += MOST_ROWS) {
        s.rows = int_min(g->rows - s.row, MOST_ROWS);
        s.vectors = int_ceil_div(s.rows, VEC_LANES);
        run_tile(g, &s);
    }
}
