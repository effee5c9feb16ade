/* The second half of a transposed convolution: summing the patches that overlap at each pixel. */
#include "kernels/vector/entries.h"
#include "kernels/vector/finish.h"

/* Patch `patch` covers a position at place `place`; so may later ones, `stride` places earlier. */
typedef struct {
    int64_t patch, place;
} cover;

static cover first_cover(const kernel_axis *axis, int64_t position) {
    int64_t padded = position + axis->pad_before;
    int64_t patch = int_ceil_div(int_max(padded - axis->window + 1, 0), axis->stride);
    return (cover){patch, padded - patch * axis->stride};
}

#define EACH_COVER(c, first, axis)                                   \
    for (cover c = (first); c.place >= 0 && c.patch < (axis).output; \
         c.patch++, c.place -= (axis).stride)

ALWAYS_INLINE void sum_vector(const window_rows *p, cover top, cover left, int64_t offset,
                              int64_t c, int lanes) {
    vec_f32 sum = vec_splat(0);
    EACH_COVER(y, top, p->y) {
        EACH_COVER(x, left, p->x) {
            int64_t patch = y.patch * p->x.output + x.patch;
            int64_t place = (patch * p->y.window + y.place) * p->x.window + x.place;
            sum += vec_load_some(p->image + place * p->channels + c, lanes);
        }
    }
    finish_column(&p->finish, &sum, 1, c, lanes, p->out, offset + c, 0);
}

void VEC_NAME(kernel_sum_patches)(const window_rows *rows) {
    const window_rows copy = *rows, *p = &copy; /* which the stores cannot alias */
    const cover top = first_cover(&p->y, p->row);
    for (int64_t pixel = p->first_pixel; pixel < p->end_pixel; pixel++) {
        const cover left = first_cover(&p->x, pixel);
        int64_t offset = (p->row * p->x.input + pixel) * p->out_step, c = 0;
        for (; c + VEC_LANES <= p->channels; c += VEC_LANES)
            sum_vector(p, top, left, offset, c, VEC_LANES);
        if (c < p->channels) sum_vector(p, top, left, offset, c, (int)(p->channels % VEC_LANES));
    }
}
