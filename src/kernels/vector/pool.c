/* Max and average pooling, which leave the padding out. */
#include <float.h>

#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/taps.h"

enum { VECTORS = 4 }; /* at once, to hide each one's latency */

ALWAYS_INLINE void pool_vectors(const window_rows *p, tap_range ys, tap_range xs, int64_t offset,
                                int64_t c, int vectors, int lanes, bool average) {
    vec_f32 totals[VECTORS];
    VEC_FOR(j, vectors) totals[j] = vec_splat(average ? 0 : -FLT_MAX);
    for (int64_t y = ys.origin + ys.first; y < ys.origin + ys.end; y++)
        for (int64_t x = xs.origin + xs.first; x < xs.origin + xs.end; x++)
            VEC_FOR(j, vectors) {
                const float *pixel = p->image + (y * p->x.input + x) * p->image_step;
                vec_f32 v = vec_load_some(pixel + c + j * VEC_LANES, lanes);
                totals[j] = average ? totals[j] + v : vec_max(v, totals[j]);
            }
    float count = (float)((ys.end - ys.first) * (xs.end - xs.first));
    VEC_FOR(j, vectors) {
        int64_t column = c + j * VEC_LANES;
        if (average) totals[j] /= count;
        finish_column(&p->finish, &totals[j], 1, column, lanes, p->out, offset + column, 0);
    }
}

ALWAYS_INLINE void pool(const window_rows *shared, int64_t row, bool average) {
    const window_rows copy = *shared, *p = &copy; /* which the stores cannot alias */
    tap_range ys = taps_inside(&p->y, row);
    for (int64_t pixel = p->first_pixel; pixel < p->end_pixel; pixel++) {
        tap_range xs = taps_inside(&p->x, pixel);
        int64_t offset = (row * p->x.output + pixel) * p->out_step, c = 0;
        for (; c + VECTORS * VEC_LANES <= p->channels; c += VECTORS * VEC_LANES)
            pool_vectors(p, ys, xs, offset, c, VECTORS, VEC_LANES, average);
        for (; c < p->channels; c += VEC_LANES)
            pool_vectors(p, ys, xs, offset, c, 1, vec_lanes_for(p->channels - c), average);
    }
}

void VEC_NAME(kernel_max_pool)(const window_rows *rows) {
    EACH_ROW(row, rows) pool(rows, row, false);
}
void VEC_NAME(kernel_average_pool)(const window_rows *rows) {
    EACH_ROW(row, rows) pool(rows, row, true);
}
