/* The entry points of one instruction set's build. */
#pragma once

#include "kernels/vector/vec.h"

void VEC_NAME(kernel_gemm)(const gemm_block *g);
void VEC_NAME(kernel_gemm_deep)(const gemm_block *g);
void VEC_NAME(kernel_gather_rows)(const gemm_block *g, float *to);
void VEC_NAME(kernel_sparse_gemm)(const gemm_block *g);
void VEC_NAME(kernel_dot)(const gemm_block *g);
void VEC_NAME(kernel_winograd_patches)(const winograd_block *block);
uint64_t VEC_NAME(kernel_winograd_panel)(const winograd_block *b, const winograd_panel *shared);
void VEC_NAME(kernel_sum_patches)(const window_rows *rows);
void VEC_NAME(kernel_depthwise)(const window_rows *d);
bool VEC_NAME(kernel_depthwise_narrow)(const window_rows *d); /* false if it does not apply */
void VEC_NAME(kernel_max_pool)(const window_rows *rows);
void VEC_NAME(kernel_average_pool)(const window_rows *rows);
void VEC_NAME(kernel_map)(map_function function, const map_block *block);
void VEC_NAME(kernel_widen)(const void *in, size_t element_size, int64_t count, float *out);
void VEC_NAME(kernel_softmax)(const float *in, float *out, int64_t rows, int64_t length,
                              bool logarithm);
void VEC_NAME(kernel_normalize)(const normalize_block *block);
void VEC_NAME(kernel_blend)(const float *in, const blend_pair *pairs, int64_t count, int64_t length,
                            float *out);
void VEC_NAME(kernel_reduce)(const reduce_block *r);
int64_t VEC_NAME(kernel_peak)(int64_t rounds);
