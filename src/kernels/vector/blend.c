/* Linear interpolation, which serves both axes of a bilinear resize. */
#include "kernels/vector/entries.h"
#include "kernels/vector/rows.h"

ALWAYS_INLINE void blend(const float *lower, const float *upper, float share, float *out,
                         int lanes) {
    vec_f32 a = vec_load_some(lower, lanes), b = vec_load_some(upper, lanes);
    vec_store_some(out, a + (b - a) * share, lanes);
}

void VEC_NAME(kernel_blend)(const float *in, const blend_pair *pairs, int64_t count, int64_t length,
                            float *out) {
    for (const blend_pair *next = pairs; next < pairs + count; next++, out += length) {
        const blend_pair p = *next;
        if (length == 1) blend(in + p.lower, in + p.upper, p.share, out, 1);
        else
            EACH_VECTOR(0, length,
                        blend(in + p.lower + j, in + p.upper + j, p.share, out + j, lanes));
    }
}
