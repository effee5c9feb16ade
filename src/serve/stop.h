/* SIGTERM and SIGINT, heard by one thread that waits for them. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/clock.h"

static inline sigset_t stop_signals(void) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    return stops;
}

/* Call it before any thread is made, since they inherit this. A closed socket stops nothing. */
static inline void stop_block_signals(void) {
    const sigset_t stops = stop_signals();
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static inline bool stop_comes_within(double seconds) {
    const sigset_t stops = stop_signals();
    const struct timespec span = clock_span(seconds);
    return sigtimedwait(&stops, NULL, &span) > 0;
}
