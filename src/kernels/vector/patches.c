/* The second half of a transposed convolution: summing the patches that overlap at each pixel. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"
#include "kernels/vector/taps.h"

enum { VECTORS = 2 };

/* Patch `patch` covers a position at place `place`; so may later ones, `stride` places earlier. */
typedef struct {
    int64_t patch, place;
} cover;

static cover first_cover(const kernel_axis *axis, int64_t position) {
    int64_t padded = position + axis->pad_before;
    int64_t patch = int_ceil_div(int_max(padded - axis->window + 1, 0), axis->stride);
    return (cover){patch, padded - patch * axis->stride};
}

ALWAYS_INLINE cover next_cover(const kernel_axis *axis, cover c) {
    return c.place + 1 < axis->window ? (cover){c.patch, c.place + 1}
                                      : (cover){c.patch + 1, c.place + 1 - axis->stride};
}

#define EACH_COVER(c, first, axis)                                   \
    for (cover c = (first); c.place >= 0 && c.patch < (axis).output; \
         c.patch++, c.place -= (axis).stride)

ALWAYS_INLINE void sum_vectors(const window_rows *p, cover top, cover left, int64_t offset,
                               int64_t c, int vectors, int lanes) {
    vec_f32 sums[VECTORS] = {0};
    EACH_COVER(y, top, p->y) {
        EACH_COVER(x, left, p->x) {
            const float *from = p->image + (y.patch * p->x.output + x.patch) * p->image_step +
                                (y.place * p->x.window + x.place) * p->channels + c;
            VEC_FOR(j, vectors) sums[j] += vec_load_some(from + j * VEC_LANES, lanes);
        }
    }
    finish_tile(&p->finish, sums, 1, vectors, c, lanes, p->out, offset + c, 0);
}

void VEC_NAME(kernel_sum_patches)(const window_rows *rows) {
    const window_rows copy = *rows, *p = &copy; /* which the stores cannot alias */
    EACH_ROW(row, p) {
        const cover top = first_cover(&p->y, row);
        cover left = first_cover(&p->x, p->first_pixel);
        for (int64_t pixel = p->first_pixel; pixel < p->end_pixel;
             pixel++, left = next_cover(&p->x, left)) {
            int64_t offset = (row * p->x.input + pixel) * p->out_step, c = 0;
            for (; c + VECTORS * VEC_LANES <= p->channels; c += VECTORS * VEC_LANES)
                sum_vectors(p, top, left, offset, c, VECTORS, VEC_LANES);
            for (; c < p->channels; c += VEC_LANES)
                sum_vectors(p, top, left, offset, c, 1, vec_lanes_for(p->channels - c));
        }
    }
}
