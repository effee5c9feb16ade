/* Max and average pooling, which leave the padding out. */
#include <float.h>

#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/taps.h"

enum {
    VECTORS = 4, /* at once, to hide each one's latency */
    AHEAD = 12, /* pixels; the processor's own prefetching falls behind a window */
};

/* The part of a window that is inside the image. */
typedef struct {
    const float *corner;
    int64_t rows, pixels;
} pool_window;

ALWAYS_INLINE void pool_vectors(const window_rows *p, pool_window w, int64_t offset, int64_t c,
                                int vectors, int lanes, bool average) {
    const int64_t step = p->image_step, line = p->x.input * step;
    vec_f32 totals[VECTORS];
    VEC_FOR(j, vectors) totals[j] = vec_splat(average ? 0 : -FLT_MAX);
    for (int64_t y = 0; y < w.rows; y++)
        for (const float *pixel = w.corner + y * line + c, *end = pixel + w.pixels * step;
             pixel < end; pixel += step)
            VEC_FOR(j, vectors) {
                if (j * VEC_LANES % GEMM_LINE == 0)
                    __builtin_prefetch(pixel + j * VEC_LANES + AHEAD * step);
                vec_f32 v = vec_load_some(pixel + j * VEC_LANES, lanes);
                totals[j] = average ? totals[j] + v : vec_max(v, totals[j]);
            }
    if (average)
        VEC_FOR(j, vectors) totals[j] /= (float)(w.rows * w.pixels);
    finish_tile(&p->finish, totals, 1, vectors, c, lanes, p->out, offset + c, 0);
}

ALWAYS_INLINE void pool(const window_rows *shared, int64_t row, bool average) {
    const window_rows copy = *shared, *p = &copy; /* which the stores cannot alias */
    const tap_range ys = taps_inside(&p->y, row);
    for (int64_t pixel = p->first_pixel; pixel < p->end_pixel; pixel++) {
        const tap_range xs = taps_inside(&p->x, pixel);
        const pool_window w = {
            p->image + ((ys.origin + ys.first) * p->x.input + xs.origin + xs.first) * p->image_step,
            ys.end - ys.first, xs.end - xs.first};
        int64_t offset = (row * p->x.output + pixel) * p->out_step, c = 0;
        for (; c + VECTORS * VEC_LANES <= p->channels; c += VECTORS * VEC_LANES)
            pool_vectors(p, w, offset, c, VECTORS, VEC_LANES, average);
        if (c + 2 * VEC_LANES <= p->channels) {
            pool_vectors(p, w, offset, c, 2, VEC_LANES, average);
            c += 2 * VEC_LANES;
        }
        for (; c < p->channels; c += VEC_LANES)
            pool_vectors(p, w, offset, c, 1, vec_lanes_for(p->channels - c), average);
    }
}

void VEC_NAME(kernel_max_pool)(const window_rows *rows) {
    EACH_ROW(row, rows) pool(rows, row, false);
}
void VEC_NAME(kernel_average_pool)(const window_rows *rows) {
    EACH_ROW(row, rows) pool(rows, row, true);
}
