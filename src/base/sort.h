/* Sorts. The first two are stable, and give the order of items, which stay where they are. */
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

/* Sorts items in place by the bytes of a string, to which each has a pointer at `offset`. */
void sort_by_string(void *items, size_t count, size_t size, size_t offset);
#define SORT_BY(field, items, count) \
    sort_by_string(items, count, sizeof *(items), offsetof(__typeof__(*(items)), field))
#define SORT_STRINGS(items, count) sort_by_string(items, count, sizeof *(items), 0)
