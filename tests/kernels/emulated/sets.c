/* Stands in for src/kernels/sets.c where the AVX-512 kernels are built over SIMDe. */
#include "kernels/kernels.h"

extern const kernel_set kernels_avx512, kernels_portable;

const kernel_set *kernels_at(size_t index) {
    return index == 0 ? &kernels_avx512 : index == 1 ? &kernels_portable : NULL;
}
