/* Stable sorts that give the order of items, and leave the items where they are. */
#pragma once

#include "base/arena.h"

/* True if item `a` must come before item `b`. */
typedef bool sort_precedes(const void *context, int64_t a, int64_t b);

/* *order lists the items from 0 to `count`, sorted. Time is linear if they are in order already. */
tufa_status *sort_order(int64_t count, sort_precedes *precedes, const void *context,
                        mem_arena *arena, int64_t **order);

/* Bucket b holds the items from order[starts[b]] up to order[starts[b + 1]]. */
typedef struct {
    int64_t *order, *starts;
} sort_buckets;

/* Item i goes in the bucket keys[i * stride], which must be in [0, bucket_count). */
tufa_status *sort_into_buckets(const int64_t *keys, int64_t count, int64_t stride,
                               int64_t bucket_count, mem_arena *arena, sort_buckets *out);
