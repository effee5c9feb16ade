/* Softmax over rows of bytes. */
#include "kernels/vector/int_entries.h"

ALWAYS_INLINE int32_t largest_of(int_type type, const char *row, int64_t length) {
    int32_t largest = INT8_MIN;
    int64_t i = 0;
    if (length >= 4 * VEC_LANES) {
        vec_i32 most = vec_splat_int(largest);
        for (; i + VEC_LANES <= length; i += VEC_LANES)
            most = vec_max_ints(most, vec_widen(type, row + i));
        VEC_FOR(j, VEC_LANES) largest = (int32_t)int_max(largest, most[j]);
    }
    for (; i < length; i++) largest = (int32_t)int_max(largest, number_at(type, row, i));
    return largest;
}

ALWAYS_INLINE void softmax(int_type type, const int_softmax *s, int64_t first, int64_t end) {
    const int64_t length = s->length;
    int32_t *values = s->room;
    for (int64_t row = first, held = 0; row < end; row++) {
        const char *in = (const char *)s->in.data + row * length;
        const int_exponential *table = s->exponentials + UINT8_MAX - largest_of(type, in, length);
        int64_t sum = 0;
#pragma GCC unroll 4
        for (int64_t i = 0; i < length; i++) {
            const int_exponential *e = &table[number_at(type, in, i)];
            values[held + i] = e->value, sum += e->term;
        }
        const vec_multiplier share = vec_splat_multiplier(s->share(sum, s->encoding.type));
        for (int64_t i = held; i < held + length; i += VEC_LANES)
            vec_store_ints(values + i, vec_scale_rectified(vec_load_ints(values + i), &share));
        if ((held += length) < INT_SOFTMAX_RUN && row + 1 < end) continue;
        VEC_NAME(int_encode)(values, held, &s->encoding, s->out, (row + 1) * length - held);
        held = 0;
    }
}

void VEC_NAME(int_softmax)(const int_softmax *s, int64_t first, int64_t end) {
    if (s->in.type == INT_I8) softmax(INT_I8, s, first, end);
    else softmax(INT_U8, s, first, end);
}
