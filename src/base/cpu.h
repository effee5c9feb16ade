/* The processor that this process has been given. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The cores that CPU affinity and the cgroup quota allow; at least 1. */
int cpu_usable_cores(void);

/* The tightest quota, in whole cores rounded up, on the cgroups that the file `membership` lists
 * and on their ancestors under the folder `mount`; 0 if there is none. */
int cpu_quota(const char *membership, const char *mount);

/* Those of this thread's affinity; none if the system has more than a set can hold. */
cpu_set_t cpu_allowed_cores(void);

typedef struct {
    int count;
    uint64_t keys[CPU_SETSIZE]; /* a core's number is in the low 16 bits */
} cpu_order;

/* Puts cores side by side if they share a package, a cache or a physical core, as described under
 * the folder `topology`. */
void cpu_order_by_nearness(const cpu_set_t *cores, const char *topology, cpu_order *out);

/* One of `count` runs of about equal length. They overlap only if there are too few cores. */
cpu_set_t cpu_share(const cpu_order *order, int index, int count);

/* Moves this thread to one of the cores, if it may run there, and leaves its affinity as it was. */
void cpu_move_to(const cpu_set_t *cores);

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
