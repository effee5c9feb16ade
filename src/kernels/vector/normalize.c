/* Layer norm and RMS norm. A row is centred before it is squared, so a large mean costs nothing in
 * accuracy. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/rows.h"

ALWAYS_INLINE vec_f32 squared(vec_f32 x, int lanes) { return rows_filled(x * x, lanes, 0); }

ALWAYS_INLINE void normalize(const normalize_block *n, int64_t row, int rows) {
    const int64_t length = n->length;
    const float *in = n->in + row * length;
    vec_f32 mean[ROWS_AT_ONCE] = {0}, scale[ROWS_AT_ONCE], results[ROWS_AT_ONCE];
#define AT vec_load_some(in + i * length + j, lanes)
    if (n->centred) SUM_EACH_ROW(mean, rows, length, AT);
    VEC_FOR(i, rows) mean[i] /= (float)length;
    SUM_EACH_ROW(scale, rows, length, squared(AT - mean[i], lanes));
    VEC_FOR(i, rows) scale[i] = 1 / vec_sqrt(scale[i] / (float)length + n->epsilon);
    EACH_VECTOR(0, length, {
        VEC_FOR(i, rows) results[i] = (AT - mean[i]) * scale[i];
        finish_column(&n->finish, results, rows, j, lanes, n->out, row * n->out_step + j,
                      n->out_step);
    });
#undef AT
}

void VEC_NAME(kernel_normalize)(const normalize_block *block) {
    const normalize_block n = *block; /* which the stores cannot alias */
    int64_t row = 0;
    for (; row + ROWS_AT_ONCE <= n.rows; row += ROWS_AT_ONCE) normalize(&n, row, ROWS_AT_ONCE);
    for (; row < n.rows; row++) normalize(&n, row, 1);
}
