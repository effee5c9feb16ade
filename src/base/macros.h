/* Small helpers that C lacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline int64_t int_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t int_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t int_clamp(int64_t x, int64_t low, int64_t high) {
    return int_max(low, int_min(x, high));
}

/* For a >= 0 and b > 0. */
static inline int64_t int_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t int_round_up(int64_t a, int64_t b) { return int_ceil_div(a, b) * b; }
