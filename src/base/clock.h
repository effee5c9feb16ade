#pragma once

#include <stdint.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

static inline struct timespec clock_span(double seconds) {
    const int64_t nanoseconds = (int64_t)(seconds * SECOND);
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

/* Nanoseconds on a clock that never goes back. */
static inline int64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}
