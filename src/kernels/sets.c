/* Alone in its file, so that a test can link its own list instead. */
#include "kernels/kernels.h"

extern const kernel_set kernels_avx512, kernels_avx2, kernels_neon, kernels_portable;

const kernel_set *kernels_at(size_t index) {
#if defined(__x86_64__)
    /* Each of these also asks whether the system saves the registers. */
#define HAS(feature) __builtin_cpu_supports(feature)
    if (HAS("avx2") && HAS("fma")) {
        if (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") && index-- == 0)
            return &kernels_avx512;
        if (index-- == 0) return &kernels_avx2;
    }
#elif defined(__aarch64__)
    if (index-- == 0) return &kernels_neon;
#endif
    return index == 0 ? &kernels_portable : NULL;
}
