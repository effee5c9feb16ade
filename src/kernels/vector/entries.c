#include "kernels/vector/entries.h"

#include "kernels/vector/int_entries.h"

#ifdef VEC_NARROWER
extern const kernel_set VEC_NARROWER;
#endif

const kernel_set VEC_NAME(kernels) = {
    .name = VEC_TARGET,
#ifdef VEC_NARROWER
    .narrower = &VEC_NARROWER,
#endif
    .lanes = VEC_LANES,
    .panel_width = GEMM_VECTORS * VEC_LANES,
    .gemm = VEC_NAME(kernel_gemm),
    .gather_rows = VEC_NAME(kernel_gather_rows),
    .dot = VEC_NAME(kernel_dot),
    .sparse_gemm = VEC_NAME(kernel_sparse_gemm),
    .winograd_patches = VEC_NAME(kernel_winograd_patches),
    .winograd_panel = VEC_NAME(kernel_winograd_panel),
    .sum_patches = VEC_NAME(kernel_sum_patches),
    .depthwise = VEC_NAME(kernel_depthwise),
    .max_pool = VEC_NAME(kernel_max_pool),
    .average_pool = VEC_NAME(kernel_average_pool),
    .map = VEC_NAME(kernel_map),
    .widen = VEC_NAME(kernel_widen),
    .softmax = VEC_NAME(kernel_softmax),
    .normalize = VEC_NAME(kernel_normalize),
    .blend = VEC_NAME(kernel_blend),
    .reduce = VEC_NAME(kernel_reduce),
    .peak = VEC_NAME(kernel_peak),
    .integer = &VEC_NAME(integer_kernels),
};
