#include "base/cpu.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/str.h"

/* For the kernel's pseudo-files, which state no size. Empty if there is no such file. */
static str read_short_file(const char *path, char *buffer, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, buffer, capacity);
    if (descriptor >= 0) close(descriptor);
    return (str){buffer, size > 0 ? (size_t)size : 0};
}

/* Field `index` of the one line in mount/group/name, or 0 if it is not a number. */
static int64_t read_number(const char *mount, str group, const char *name, int index) {
    char path[PATH_MAX], buffer[64];
    snprintf(path, sizeof path, "%s%.*s/%s", mount, STR_ARGS(group), name);
    str rest = read_short_file(path, buffer, sizeof buffer), line = {0}, field = {0};
    str_next(&rest, '\n', &line);
    for (int i = 0; i <= index; i++)
        if (!str_next(&line, ' ', &field)) return 0;
    int64_t number;
    return str_to_int(field, &number) ? number : 0;
}

static int64_t tighter(int64_t a, int64_t b) { return a && b ? int_min(a, b) : a + b; }

static int64_t group_quota(const char *mount, str group, bool version_2) {
    int64_t quota = read_number(mount, group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0) return 0;
    int64_t period = version_2 ? read_number(mount, group, "cpu.max", 1)
                               : read_number(mount, group, "cpu.cfs_period_us", 0);
    return period > 0 ? int_ceil_div(quota, period) : 0;
}

/* In a container the listed path may not exist, and the quota is then found at the mount's root. */
static int64_t lineage_quota(const char *mount, str group, bool version_2) {
    int64_t cores = group_quota(mount, group, version_2);
    while (group.size)
        if (group.data[--group.size] == '/')
            cores = tighter(cores, group_quota(mount, group, version_2));
    return cores;
}

static bool lists_cpu(str controllers) {
    for (str name; str_next(&controllers, ',', &name);)
        if (str_is(name, "cpu")) return true;
    return false;
}

int cpu_quota(const char *membership, const char *mount) {
    char buffer[4096], version_1_mount[PATH_MAX];
    snprintf(version_1_mount, sizeof version_1_mount, "%s/cpu", mount);
    int64_t cores = 0;
    str lines = read_short_file(membership, buffer, sizeof buffer);
    for (str line, number, controllers; str_next(&lines, '\n', &line);) {
        if (!str_next(&line, ':', &number) || !str_next(&line, ':', &controllers)) continue;
        if (!controllers.size) cores = tighter(cores, lineage_quota(mount, line, true));
        if (lists_cpu(controllers))
            cores = tighter(cores, lineage_quota(version_1_mount, line, false));
    }
    return (int)int_min(cores, INT_MAX);
}

cpu_set_t cpu_allowed_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) CPU_ZERO(&allowed);
    return allowed;
}

int cpu_usable_cores(void) {
    const cpu_set_t allowed = cpu_allowed_cores();
    int64_t cores = CPU_COUNT(&allowed) ?: sysconf(_SC_NPROCESSORS_ONLN);
    cores = tighter(cores, cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
    return (int)int_clamp(cores, 1, LIMIT_THREADS);
}

void cpu_order_by_nearness(const cpu_set_t *cores, const char *topology, cpu_order *out) {
    static const char *const levels[] = {"topology/physical_package_id", "cache/index3/id",
                                         "topology/core_id"};
    out->count = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, cores)) continue;
        char folder[16];
        snprintf(folder, sizeof folder, "/cpu%d", core);
        uint64_t key = 0;
        for (size_t i = 0; i < COUNT_OF(levels); i++)
            key = key << 16 | (uint16_t)read_number(topology, str_of(folder), levels[i], 0);
        key = key << 16 | (uint16_t)core;
        int at = out->count++;
        for (; at && out->keys[at - 1] > key; at--) out->keys[at] = out->keys[at - 1];
        out->keys[at] = key;
    }
}

cpu_set_t cpu_share(const cpu_order *order, int index, int count) {
    cpu_set_t share;
    CPU_ZERO(&share);
    const int first = order->count * index / count, end = order->count * (index + 1) / count;
    for (int i = first; i < order->count && (i < end || i == first); i++)
        CPU_SET((uint16_t)order->keys[i], &share);
    return share;
}

void cpu_move_to(const cpu_set_t *cores) {
    const int current = sched_getcpu();
    if (current < 0 || CPU_ISSET(current, cores)) return;
    cpu_set_t own = cpu_allowed_cores(), both;
    CPU_AND(&both, &own, cores);
    if (!sched_setaffinity(0, sizeof both, &both)) sched_setaffinity(0, sizeof own, &own);
}

#if defined(__x86_64__)
enum { MASK_ALL_TRAPS = 0x1f80, FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
enum { FLOAT_MODE = MASK_ALL_TRAPS | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO };
static uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
void cpu_restore_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { FLOAT_MODE = 1 << 24 }; /* flush to zero */
static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
void cpu_restore_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
enum { FLOAT_MODE = 0 };
static uint64_t float_mode(void) { return 0; }
void cpu_restore_float_mode(uint64_t mode) { (void)mode; }
#endif

uint64_t cpu_enter_float_mode(void) {
    uint64_t previous = float_mode();
    cpu_restore_float_mode(FLOAT_MODE);
    return previous;
}
