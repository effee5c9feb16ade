/* Bilinear resizing. */
#include "kernels/vector/int_entries.h"

enum { UNIT_BITS = 10, RUN = 512 };

/* The corners are upper left, lower left, upper right and lower right. */
ALWAYS_INLINE vec_i32 mix(int_type type, const vec_i32 *corners, float down, float right) {
    if (type == INT_U8) {
        vec_f32 sum = vec_splat(0);
        VEC_FOR(k, 4)
            sum += __builtin_convertvector(corners[k], vec_f32) * (k & 1 ? down : 1 - down) *
                   (k & 2 ? right : 1 - right);
        return __builtin_convertvector(sum + 0.5f, vec_i32);
    }
    const int32_t unit = 1 << UNIT_BITS, y = (int32_t)(down * unit), x = (int32_t)(right * unit);
    const vec_i32 before = corners[0] * unit + (corners[1] - corners[0]) * y;
    const vec_i32 after = corners[2] * unit + (corners[3] - corners[2]) * y;
    const vec_i32 sum = before * unit + (after - before) * x;
    return (sum + unit * unit / 2 + (sum < 0)) >> 2 * UNIT_BITS;
}

ALWAYS_INLINE void resize(int_type type, const int_resize_row *r) {
    const int_encoding encoding = {type, 0, type == INT_U8 ? 0 : INT8_MIN,
                                   type == INT_U8 ? UINT8_MAX : INT8_MAX};
    const int_array image = r->image;
    const int64_t channels = r->channels;
    int32_t values[RUN + 2 * VEC_BYTES];
    int64_t held = 0, written = 0;
    for (const int_blend *x = r->across; x < r->across + r->width; x++) {
        const float down = r->down.weight, right = x->weight;
        int64_t at[4];
        VEC_FOR(k, 4)
            at[k] = ((k & 1 ? r->down.after : r->down.before) * r->input_width +
                     (k & 2 ? x->after : x->before)) *
                    channels;
        for (int64_t c = 0; c < channels; c += VEC_LANES) {
            vec_i32 corners[4];
            vec_u8 copy;
            VEC_FOR(k, 4)
                corners[k] = vec_widen(type, vec_readable(type, &image, at[k] + c, &copy));
            vec_store_ints(values + held, mix(type, corners, down, right));
            if ((held += vec_lanes_for(channels - c)) < RUN) continue;
            VEC_NAME(int_encode)(values, held, &encoding, r->out, written);
            written += held, held = 0;
        }
    }
    VEC_NAME(int_encode)(values, held, &encoding, r->out, written);
}

void VEC_NAME(int_resize)(const int_resize_row *r) {
    if (r->image.type == INT_U8) resize(INT_U8, r);
    else resize(INT_I8, r);
}
