#pragma once

#include <stdint.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

static inline struct timespec clock_span(double seconds) {
    const int64_t nanoseconds = (int64_t)(seconds * SECOND);
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

static inline int64_t clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Nanoseconds on a clock that never goes back. */
static inline int64_t clock_now(void) { return clock_read(CLOCK_MONOTONIC); }

/* The same, a few milliseconds behind, for a fraction of the cost. */
static inline int64_t clock_roughly_now(void) { return clock_read(CLOCK_MONOTONIC_COARSE); }
