/* Counted loops, in the two forms that take them into a plan.
 *
 * _Loop is a call whose region holds a While together with the lists that only it uses. Nothing but
 * plain tensors enters or leaves, so it may join a cluster.
 *
 * _Scan is what that becomes once the number of trips is known. Its operands are the first values
 * of the carried variables, sequences of `trips` rows, and invariants. The first region runs ahead
 * of the second: it takes `window` rows of each sequence and the invariants, and gives tensors of
 * `window` rows. The body takes the carried variables, one row of each of those, and the
 * invariants. Its first results are carried, and must keep their shapes. The op gives the last
 * `stacked` results of every trip, and the others of the last trip. */
#pragma once

#include "ops/call.h"

typedef struct {
    int64_t sizes; /* the first operands, whose elements decide the trips or some shape */
} loop_attrs;

enum { SCAN_AHEAD, SCAN_BODY };

typedef struct {
    int64_t trips, window, carried, sequences, stacked;
} scan_attrs;

/* Where the window that serves this trip starts. The last may overlap the one before. */
static inline int64_t scan_window_start(const scan_attrs *attrs, int64_t trip) {
    return int_min(trip - trip % attrs->window, attrs->trips - attrs->window);
}
