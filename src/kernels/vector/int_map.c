/* Elementwise functions. A run of numbers is widened to 32 bits, computed on and encoded, each in a
 * loop of its own, so that no function is written for each type or each way of broadcasting. */
#include "kernels/vector/int_entries.h"

enum { RUN = 512 };

/* With room for the last vector to spill over. */
typedef struct {
    _Alignas(vec_i32) int32_t values[RUN + VEC_BYTES];
} number_run;

ALWAYS_INLINE void decode_typed(int_type type, int_array a, int64_t at, int64_t count,
                                int32_t *out) {
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        vec_u8 copy;
        vec_store_ints(out + i,
                       vec_widen(type, vec_readable(type, &a, at + i, &copy)) - a.zero_point);
    }
}

static void decode(const int_array *a, int64_t at, int64_t count, int32_t *out) {
    VEC_FOR_TYPE(a->type, decode_typed(type, *a, at, count, out));
}

static void decode_operand(const int_operand *o, int64_t first, int64_t count, int32_t *out) {
    const int64_t inner = o->inner, span = inner * o->repeats;
    for (int64_t done = 0, length; done < count; done += length) {
        const int64_t index = first + done, offset = index % inner, at = index / span * inner;
        const int64_t until = done + int_min(count - done, span - index % span);
        length = int_min(until - done, inner - offset);
        decode(&o->array, at + offset, length, out + done);
        if (length < inner) continue;
        /* The rest of the span repeats what is there, which doubles with each copy. */
        for (int64_t more; (more = int_min(length, until - done - length)) > 0; length += more)
            memcpy(out + done + length, out + done, (size_t)more * sizeof *out);
    }
}

ALWAYS_INLINE void combine(int_binary_function function, const int_binary *b, int32_t *x,
                           const int32_t *y, int64_t count) {
    vec_multiplier for_x = vec_splat_multiplier(b->for_x), for_y = vec_splat_multiplier(b->for_y);
    const vec_multiplier for_result = vec_splat_multiplier(b->for_result);
    for_x.left += b->gain_bits, for_y.left += b->gain_bits;
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        vec_i32 left = vec_load_ints(x + i), right = vec_load_ints(y + i), result;
        if (function == BINARY_MUL || function == BINARY_PRELU) result = vec_mul_ints(left, right);
        else if (function == BINARY_ADD)
            result = vec_add_ints(vec_scale(left, &for_x), vec_scale(right, &for_y));
        else result = vec_sub_ints(vec_scale(left, &for_x), vec_scale(right, &for_y));
        if (function == BINARY_SQUARED_DIFFERENCE) result = vec_mul_ints(result, result);
        result = vec_scale(result, &for_result);
        if (function == BINARY_PRELU)
            result = vec_select_ints(left < 0, result, vec_scale(left, &for_x));
        vec_store_ints(x + i, result);
    }
}

void VEC_NAME(int_binary)(const int_binary *b, int64_t first, int64_t end) {
    number_run x, y;
    for (; first < end; first += RUN) {
        const int64_t count = int_min(end - first, RUN);
        decode_operand(&b->x, first, count, x.values);
        decode_operand(&b->y, first, count, y.values);
        VEC_FOR(function, BINARY_PRELU + 1)
            if (function == (int)b->function) combine(function, b, x.values, y.values, count);
        VEC_NAME(int_encode)(x.values, count, &b->encoding, b->out, first);
    }
}

/* Adding the float just below a half, and then cutting, rounds every tie and nothing less. */
ALWAYS_INLINE vec_i32 quantize(const int_quantizer *q, bool divides, vec_f32 x) {
    const float limit = 0x1p17f;
    x = divides ? x / q->scale : x * q->scale + q->offset;
    x = vec_min(vec_max(x, vec_splat(-limit)), vec_splat(limit));
    return __builtin_convertvector(x + vec_with_sign_of(vec_splat(0x1.fffffep-2f), x), vec_i32);
}

ALWAYS_INLINE void round_run(int_quantizer q, bool divides, const float *in, int64_t count,
                             int32_t *out) {
    const int64_t whole = count - count % VEC_LANES;
    for (int64_t i = 0; i < whole; i += VEC_LANES)
        vec_store_ints(out + i, quantize(&q, divides, vec_load(in + i)));
    if (whole < count)
        vec_store_ints(out + whole,
                       quantize(&q, divides, vec_load_part(in + whole, (int)(count - whole))));
}

void VEC_NAME(int_quantize)(const int_quantizer *q, const float *in, void *out, int64_t first,
                            int64_t end) {
    number_run y;
    for (; first < end; first += RUN) {
        const int64_t count = int_min(end - first, RUN);
        if (q->divides) round_run(*q, true, in + first, count, y.values);
        else round_run(*q, false, in + first, count, y.values);
        VEC_NAME(int_encode)(y.values, count, &q->encoding, out, first);
    }
}

void VEC_NAME(int_dequantize)(const int_array *in, float scale, float *out, int64_t first,
                              int64_t end) {
    number_run x;
    for (; first < end; first += RUN) {
        const int64_t count = int_min(end - first, RUN);
        decode(in, first, count, x.values);
        for (int64_t i = 0; i < count; i += VEC_LANES)
            vec_store_some(out + first + i,
                           scale * __builtin_convertvector(vec_load_ints(x.values + i), vec_f32),
                           vec_lanes_for(count - i));
    }
}

void VEC_NAME(int_extend_range)(const float *in, int64_t count, float *low, float *high) {
    vec_f32 lows[4], highs[4];
    VEC_FOR(j, 4) lows[j] = vec_splat(*low), highs[j] = vec_splat(*high);
    int64_t i = 0;
    for (; i + 4 * VEC_LANES <= count; i += 4 * VEC_LANES)
        VEC_FOR(j, 4) {
            vec_f32 x = vec_load(in + i + j * VEC_LANES);
            lows[j] = vec_min(x, lows[j]), highs[j] = vec_max(x, highs[j]);
        }
    for (; i < count; i += VEC_LANES) {
        vec_f32 x = vec_load_some(in + i, vec_lanes_for(count - i));
        lows[0] = vec_min(x, lows[0]), highs[0] = vec_max(x, highs[0]);
    }
    VEC_FOR(j, 3)
        lows[0] = vec_min(lows[j + 1], lows[0]), highs[0] = vec_max(highs[j + 1], highs[0]);
    float least = lows[0][0], most = highs[0][0];
    VEC_FOR(j, VEC_LANES) {
        least = lows[0][j] < least ? lows[0][j] : least;
        most = highs[0][j] > most ? highs[0][j] : most;
    }
    *low = least, *high = most;
}

void VEC_NAME(int_look_up)(const uint8_t *table, const uint8_t *in, uint8_t *out, int64_t count) {
    int64_t i = 0;
    for (; i + VEC_BYTES <= count; i += VEC_BYTES)
        vec_store_ints(out + i, (vec_i32)vec_look_up(table, (vec_u8)vec_load_ints(in + i)));
    for (; i < count; i++) out[i] = table[in[i]];
}
