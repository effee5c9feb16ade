/* The integer entry points of one instruction set's build, and what its products share. */
#pragma once

#include "kernels/vector/vec_int.h"

extern const integer_kernels VEC_NAME(integer_kernels);

void VEC_NAME(int_gather)(const int_windows *w);
void VEC_NAME(int_gemm)(const int_gemm_block *g);
void VEC_NAME(int_dot)(const int_gemm_block *g);
void VEC_NAME(int_sum_patches)(const int_patch_row *r);
void VEC_NAME(int_resize)(const int_resize_row *r);
void VEC_NAME(int_depthwise)(const int_depthwise_block *d);
void VEC_NAME(int_pool)(const int_pool_row *r);
void VEC_NAME(int_softmax)(const int_softmax *s, int64_t first, int64_t end);
void VEC_NAME(int_lstm)(const int_lstm_row *r);
void VEC_NAME(int_binary)(const int_binary *b, int64_t first, int64_t end);
void VEC_NAME(int_quantize)(const int_quantizer *q, const float *in, void *out, int64_t first,
                            int64_t end);
void VEC_NAME(int_dequantize)(const int_array *in, float scale, float *out, int64_t first,
                              int64_t end);
void VEC_NAME(int_extend_range)(const float *in, int64_t count, float *low, float *high);
void VEC_NAME(int_look_up)(const uint8_t *table, const uint8_t *in, uint8_t *out, int64_t count);

enum { INT_PANEL = 2 * VEC_LANES };

/* The sums of one panel. They rest in the first cache between a product and its finish, so neither
 * takes registers from the other. */
typedef struct {
    int64_t rows, columns;
    const int64_t (*carried)[INT_PANEL]; /* more to add, for FINISH_WIDE; or NULL */
    vec_i32 sums[INT_BLOCK_ROWS][2];
} int_panel_sums;

void VEC_NAME(int_finish)(const int_panel_sums *s, const int_results *to);

/* What is added to a byte of this type, and to its zero point, to make it VEC_QUAD_TYPE. */
ALWAYS_INLINE int32_t quad_offset(int_type type) {
    return type == VEC_QUAD_TYPE ? 0 : type == INT_I8 ? 128 : -128;
}

ALWAYS_INLINE int32_t quad_zero_point(const int_array *a) {
    return a->zero_point + quad_offset(a->type);
}

/* Quads keep their zero point, which adds that many of each column's sum. */
ALWAYS_INLINE vec_i32 quad_start(vec_i32 start, const int_array *a, vec_i32 column_sums) {
    return vec_sub_ints(start, vec_mul_ints(vec_splat_int(quad_zero_point(a)), column_sums));
}

/* Rows of a panel, each a pair for every column, as 16-bit numbers without their zero point. */
ALWAYS_INLINE void widen_pairs(const int8_t *from, int16_t zero_point, int64_t pairs, vec_i16 *to) {
    for (int64_t i = 0; i < 2 * pairs; i += 2)
        VEC_FOR(j, 2)
            to[i + j] = vec_bytes_to_shorts(INT_I8, from + (i + j) * VEC_SHORTS) - zero_point;
}
