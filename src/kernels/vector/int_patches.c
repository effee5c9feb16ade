/* The sums that end a transposed convolution. */
#include "kernels/vector/int_entries.h"

/* The input positions whose patches cover an output position. */
typedef struct {
    int64_t first, end;
} cover;

static cover cover_of(const kernel_axis *a, int64_t position) {
    const int64_t at = position + a->pad_before;
    return (cover){int_ceil_div(int_max(at - a->window + 1, 0), a->stride),
                   int_min(at / a->stride + 1, a->output)};
}

void VEC_NAME(int_sum_patches)(const int_patch_row *r) {
    const int64_t channels = r->channels, patch = r->y.window * r->x.window * channels;
    const cover down = cover_of(&r->y, r->row);
    int_results to = r->results;
    int_panel_sums s;
    cover across[INT_BLOCK_ROWS];
    s.carried = NULL;
    for (int64_t first = 0; first < r->x.input; first += s.rows, to.row += s.rows) {
        s.rows = int_min(r->x.input - first, INT_BLOCK_ROWS);
        for (int64_t x = 0; x < s.rows; x++) across[x] = cover_of(&r->x, first + x);
        for (to.column = 0; to.column < channels; to.column += INT_PANEL) {
            s.columns = int_min(channels - to.column, INT_PANEL);
            for (int64_t x = 0; x < s.rows; x++) {
                vec_u32 sums[2];
                VEC_FOR(v, 2)
                    sums[v] = (vec_u32)vec_load_ints(to.finish->start + to.column + v * VEC_LANES);
                for (int64_t i = down.first; i < down.end; i++)
                    for (int64_t j = across[x].first; j < across[x].end; j++) {
                        const int64_t place =
                            (r->row + r->y.pad_before - i * r->y.stride) * r->x.window + first + x +
                            r->x.pad_before - j * r->x.stride;
                        const int32_t *from = r->patches + (i * r->x.output + j) * patch +
                                              place * channels + to.column;
                        VEC_FOR(v, 2) sums[v] += (vec_u32)vec_load_ints(from + v * VEC_LANES);
                    }
                VEC_FOR(v, 2) s.sums[x][v] = (vec_i32)sums[v];
            }
            VEC_NAME(int_finish)(&s, &to);
        }
    }
}
