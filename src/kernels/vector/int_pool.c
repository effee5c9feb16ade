/* Pools, and sums over an axis. */
#include "kernels/vector/int_entries.h"
#include "kernels/vector/taps.h"

/* Ties round away from zero. The quotient of two integers this small is cut correctly. */
ALWAYS_INLINE vec_i32 average(vec_i32 sum, int32_t count) {
    vec_i32 half = vec_splat_int(count / 2);
    vec_f32 total = __builtin_convertvector(sum + vec_select_ints(sum > 0, half, -half), vec_f32);
    return __builtin_convertvector(total / (float)count, vec_i32);
}

/* Four vectors of channels, from `channel` on. */
ALWAYS_INLINE void pool_window(int_type type, const int_pool_row *r, tap_range down,
                               tap_range across, int64_t channel, int32_t *out) {
    const bool is_max = r->function == POOL_MAX;
    const int64_t size = int_type_size(type), channels = r->channels, count = r->image.count;
    vec_i32 totals[4];
    VEC_FOR(j, 4) totals[j] = vec_splat_int(is_max ? INT16_MIN : 0);
    for (int64_t i = down.first; i < down.end; i++) {
        int64_t at =
            ((down.origin + i) * r->x.input + across.origin + across.first) * channels + channel;
        for (int64_t k = across.first; k < across.end; k++, at += channels) {
            const char *from = (const char *)r->image.data + at * size;
            int16_t copy[VEC_BYTES];
            if (count - at < VEC_BYTES)
                from = memcpy(memset(copy, 0, sizeof copy), from, (size_t)((count - at) * size));
            VEC_FOR(j, 4) {
                vec_i32 x = vec_widen(type, from + j * VEC_LANES * size);
                totals[j] = is_max ? vec_max_ints(totals[j], x) : totals[j] + x;
            }
        }
    }
    const int32_t taps = (int32_t)((down.end - down.first) * (across.end - across.first));
    const vec_multiplier m = vec_splat_multiplier(r->multiplier);
    VEC_FOR(j, 4)
        vec_store_ints(out + j * VEC_LANES,
                       is_max ? totals[j]
                       : r->function == POOL_AVERAGE
                           ? average(totals[j], taps)
                           : vec_scale(totals[j] - taps * r->image.zero_point, &m));
}

/* With one channel, the terms lie along the lanes. */
ALWAYS_INLINE void sum_run(int_type type, const int_pool_row *r) {
    const int64_t length = r->x.window;
    const vec_multiplier m = vec_splat_multiplier(r->multiplier);
    const char *run = r->image.data;
    vec_i32 sums = {0};
    int64_t i = 0;
    for (; i + VEC_SHORTS <= length; i += VEC_SHORTS)
        sums = vec_dot_pairs(sums, vec_load_shorts(type, run + i * int_type_size(type)),
                             (vec_i16){0} + 1);
    int32_t sum = (int32_t)vec_sum_ints(sums) - (int32_t)length * r->image.zero_point;
    for (; i < length; i++) sum += number_at(type, run, i);
    const int32_t values[VEC_BYTES] = {vec_scale(vec_splat_int(sum), &m)[0]};
    VEC_NAME(int_encode)(values, 1, &r->encoding, r->out, 0);
}

ALWAYS_INLINE void pool(int_type type, const int_pool_row *r) {
    const tap_range down = taps_inside(&r->y, r->row);
    for (int64_t x = 0; x < r->x.output; x++)
        for (int64_t c = r->first_channel; c < r->end_channel; c += VEC_BYTES) {
            int32_t values[VEC_BYTES];
            pool_window(type, r, down, taps_inside(&r->x, x), c, values);
            VEC_NAME(int_encode)
            (values, int_min(r->end_channel - c, VEC_BYTES), &r->encoding, r->out,
             x * r->channels + c);
        }
}

void VEC_NAME(int_pool)(const int_pool_row *r) {
    if (r->function == POOL_SCALED_SUM && r->channels == 1)
        VEC_FOR_TYPE(r->image.type, sum_run(type, r));
    else VEC_FOR_TYPE(r->image.type, pool(type, r));
}
