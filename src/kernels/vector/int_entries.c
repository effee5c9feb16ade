#include "kernels/vector/int_entries.h"

static bool has_quads(void) { return vec_has_quads(); }

const integer_kernels VEC_NAME(integer_kernels) = {
    .panel_width = INT_PANEL,
    .has_quads = has_quads,
    .gather = VEC_NAME(int_gather),
    .gemm = VEC_NAME(int_gemm),
    .dot = VEC_NAME(int_dot),
    .sum_patches = VEC_NAME(int_sum_patches),
    .resize = VEC_NAME(int_resize),
    .depthwise = VEC_NAME(int_depthwise),
    .pool = VEC_NAME(int_pool),
    .softmax = VEC_NAME(int_softmax),
    .lstm = VEC_NAME(int_lstm),
    .binary = VEC_NAME(int_binary),
    .quantize = VEC_NAME(int_quantize),
    .dequantize = VEC_NAME(int_dequantize),
    .extend_range = VEC_NAME(int_extend_range),
    .look_up = VEC_NAME(int_look_up),
};
