/* A view of bytes, which need not be text or end in NUL. */
#pragma once

#include <string.h>

#include "base/status.h"

typedef tufa_string str;

/* The two arguments of "%.*s". */
#define STR_ARGS(s) (int)int_min((int64_t)(s).size, INT32_MAX), ((s).size ? (s).data : "")

static inline str str_of(const char *string) { return (str){string, strlen(string)}; }
static inline str str_slice(str s, size_t begin, size_t end) {
    return (str){begin < end ? s.data + begin : "", end - begin};
}
static inline bool str_equal(str a, str b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}
static inline bool str_is(str a, const char *b) { return str_equal(a, str_of(b)); }
static inline bool str_starts_with(str s, str prefix) {
    return s.size >= prefix.size && str_equal((str){s.data, prefix.size}, prefix);
}
static inline bool str_ends_with(str s, str suffix) {
    return s.size >= suffix.size && str_equal(str_slice(s, s.size - suffix.size, s.size), suffix);
}

/* Byte order, with a prefix first. */
int str_compare(str a, str b);

/* Takes what precedes the next separator off the front of *rest. False once *rest is empty. */
bool str_next(str *rest, char separator, str *piece);

/* The position of `word` in a space-separated list, or -1. */
int str_find_word(const char *words, str word);

/* For hash tables only: the value is not stable between releases. */
uint64_t str_hash(str s, uint64_t seed);

/* True if all of `s` is one number that fits. The host's locale plays no part. */
bool str_to_int(str s, int64_t *out);
bool str_to_uint(str s, uint64_t *out);
bool str_to_double(str s, double *out);
bool str_to_float(str s, float *out);
