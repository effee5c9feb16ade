/* As many independent FMAs as the product's tile has, with nothing to load: the speed of light. */
#include "kernels/vector/entries.h"

enum { CHAINS = GEMM_ROWS * GEMM_VECTORS };

int64_t VEC_NAME(kernel_peak)(int64_t rounds) {
    volatile float opaque = 0; /* or the compiler would work out the answer */
    const vec_f32 factor = vec_splat(opaque);
    vec_f32 sums[CHAINS];
    VEC_FOR(i, CHAINS) sums[i] = vec_splat(opaque);
    for (int64_t round = 0; round < rounds; round++)
        VEC_FOR(i, CHAINS) sums[i] = vec_fma(sums[i], factor, sums[i]);
    VEC_FOR(i, CHAINS) opaque = vec_sum(sums[i]);
    return rounds * CHAINS * VEC_LANES * 2;
}
