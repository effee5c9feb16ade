/* Preloaded into a server, it sets the clock ahead by the size, in milliseconds, of the file that
 * CLOCK_AHEAD names. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    struct stat ahead;
    if (result || clock != CLOCK_MONOTONIC || stat(getenv("CLOCK_AHEAD"), &ahead)) return result;
    const long nanoseconds = now->tv_nsec + ahead.st_size * 1000000;
    now->tv_sec += nanoseconds / 1000000000;
    now->tv_nsec = nanoseconds % 1000000000;
    return 0;
}
