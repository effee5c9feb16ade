/* The processor that this process has been given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The cores that CPU affinity and the cgroup quota allow; at least 1. */
int cpu_usable_cores(void);

/* The tightest quota, in whole cores rounded up, on the cgroups that the file `membership` lists
 * and on their ancestors under the folder `mount`; 0 if there is none. */
int cpu_quota(const char *membership, const char *mount);

/* Gives this thread TensorFlow's floating-point mode: round to nearest, no traps, and denormals
 * flushed to zero. Returns the mode to restore. */
uint64_t cpu_enter_float_mode(void);
void cpu_restore_float_mode(uint64_t mode);

/* One turn of a busy wait. */
static inline void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
