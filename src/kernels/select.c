#include "base/text.h"
#include "kernels/kernels.h"

extern const kernel_set kernels_avx2, kernels_portable;

const kernel_set *kernels_at(size_t index) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index-- == 0)
        return &kernels_avx2;
#endif
    return index == 0 ? &kernels_portable : NULL;
}

tufa_status *kernels_select(const char *name, const kernel_set **out) {
    for (size_t i = 0; (*out = kernels_at(i)); i++)
        if (!name || !strcmp(name, (*out)->name)) return NULL;
    text message = {0};
    text_printf(&message, "this processor has no kernels \"%s\"; choose one of:", name);
    for (size_t i = 0; kernels_at(i); i++) text_printf(&message, " %s", kernels_at(i)->name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}
