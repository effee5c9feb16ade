/* Makes each allocation fail in its turn, or the deadline pass at each look at the clock. For a
 * faults_test.c, in which the linker sends the library's calls of these functions here. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

typedef enum { FAULT_ONE_ALLOCATION, FAULT_ALL_LATER_ALLOCATIONS, FAULT_TIME, FAULT_NONE } fault;

static _Atomic fault fault_kind = FAULT_NONE;
static _Atomic int64_t fault_countdown, fault_live_blocks;

static bool fault_refuses_memory(void) {
    if (fault_kind > FAULT_ALL_LATER_ALLOCATIONS) return false;
    const int64_t left = fault_countdown--;
    return fault_kind == FAULT_ONE_ALLOCATION ? !left : left <= 0;
}

static void *fault_count(void *block) {
    fault_live_blocks += block != NULL;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
#define WRAP(type, name, ...)                                    \
    type __real_##name(__VA_ARGS__), __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
typedef void *fault_pointer;

WRAP(fault_pointer, malloc, size_t size) {
    return fault_refuses_memory() ? NULL : fault_count(__real_malloc(size));
}

WRAP(fault_pointer, calloc, size_t count, size_t size) {
    return fault_refuses_memory() ? NULL : fault_count(__real_calloc(count, size));
}

WRAP(fault_pointer, realloc, void *block, size_t size) {
    return fault_refuses_memory() ? NULL : __real_realloc(block, size);
}

WRAP(void, free, void *block) {
    fault_live_blocks -= block != NULL;
    __real_free(block);
}

WRAP(fault_pointer, mmap, void *at, size_t size, int rights, int flags, int from, off_t offset) {
    return fault_refuses_memory() ? MAP_FAILED : __real_mmap(at, size, rights, flags, from, offset);
}

/* From then on, a day passes between one look and the next. */
WRAP(int, clock_gettime, clockid_t clock, struct timespec *now) {
    const int result = __real_clock_gettime(clock, now);
    if (fault_kind == FAULT_TIME && --fault_countdown < 0) now->tv_sec -= fault_countdown * 86400;
    return result;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* Does its work, checks the answer if there is one, frees everything, and gives the code. */
typedef tufa_code fault_trial(void *context);

static inline int fault_free_descriptor(void) {
    const int lowest = dup(STDERR_FILENO);
    close(lowest);
    return lowest;
}

/* Gives the code, and how many chances of a fault there were. */
static inline tufa_code fault_try(fault kind, int64_t place, fault_trial *trial, void *context,
                                  int64_t *chances) {
    const int64_t blocks = fault_live_blocks;
    const int descriptor = fault_free_descriptor();
    fault_countdown = place;
    fault_kind = kind;
    const tufa_code code = trial(context);
    fault_kind = FAULT_NONE;
    *chances = place - fault_countdown;
    if (fault_live_blocks != blocks || fault_free_descriptor() != descriptor)
        FAIL("fault %d at %" PRId64 " leaks a block or a file", kind, place);
    return code;
}

/* Tries at most `most` places, evenly spread; or with TUFA_EVERY_FAULT set, every one. Work that is
 * optional may be given up, so a trial may succeed all the same. */
static inline void fault_each(fault kind, int64_t most, fault_trial *trial, void *context) {
    const tufa_code expected =
        kind == FAULT_TIME ? TUFA_DEADLINE_EXCEEDED : TUFA_RESOURCE_EXHAUSTED;
    int64_t places, trials = 0, refusals = 0;
    assert_int_equal(fault_try(kind, INT64_MAX, trial, context, &places), TUFA_OK);
    const int64_t stride = getenv("TUFA_EVERY_FAULT") ? 1 : int_ceil_div(places, most);
    for (int64_t place = 0; place < places; place += stride, trials++) {
        const tufa_code code = fault_try(kind, place, trial, context, &(int64_t){0});
        if (code && code != expected)
            FAIL("fault %d at %" PRId64 " gives code %d", kind, place, code);
        refusals += code != TUFA_OK;
    }
    print_message("fault %d: %" PRId64 " of %" PRId64 " places tried, %" PRId64 " refused\n", kind,
                  trials, places, refusals);
    assert_true(trials - refusals <= 2 + trials / 20);
}
