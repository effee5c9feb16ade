/* Matrix products that are too deep for one running sum. */
#include "kernels/vector/deep.h"
#include "kernels/vector/entries.h"

void VEC_NAME(kernel_gemm_deep)(const gemm_block *g) {
    deep_multiply((deep_kernel){VEC_NAME(kernel_gemm), PANEL}, g);
}
