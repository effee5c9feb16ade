/* Preloaded into a server, it sets the clock ahead by the size, in milliseconds, of the file that
 * CLOCK_AHEAD names. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now) {
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = getenv("CLOCK_AHEAD");
    struct stat ahead;
    if (result || clock != CLOCK_MONOTONIC || !path || stat(path, &ahead)) return result;
    const long nanoseconds = now->tv_nsec + ahead.st_size * 1000000;
    now->tv_sec += nanoseconds / 1000000000;
    now->tv_nsec = nanoseconds % 1000000000;
    return 0;
}
