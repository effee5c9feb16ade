#include "base/sort.h"

#include <stdlib.h>

tufa_status *sort_order(int64_t count, sort_precedes *precedes, const void *context,
                        mem_arena *arena, int64_t **order) {
    int64_t *items, *left;
    TRY_NEW(items, arena, count);
    TRY_NEW(left, arena, count);
    for (int64_t i = 0; i < count; i++) items[i] = i;
    for (int64_t run = 1; run < count; run *= 2)
        for (int64_t middle = run; middle < count; middle += 2 * run) {
            if (!precedes(context, items[middle], items[middle - 1])) continue;
            int64_t to = middle - run, right = middle, end = int_min(middle + run, count);
            memcpy(left, items + to, (size_t)run * sizeof *left);
            for (int64_t taken = 0; taken < run; to++) {
                bool from_right = right < end && precedes(context, items[right], left[taken]);
                items[to] = from_right ? items[right++] : left[taken++];
            }
        }
    *order = items;
    return NULL;
}

tufa_status *sort_into_buckets(const int64_t *keys, int64_t count, int64_t stride,
                               int64_t bucket_count, mem_arena *arena, sort_buckets *out) {
    TRY_NEW(out->order, arena, count);
    TRY_NEW(out->starts, arena, bucket_count + 1);
    for (int64_t i = 0; i < count; i++) {
        int64_t key = keys[i * stride];
        REQUIRE(key >= 0 && key < bucket_count,
                "entry %" PRId64 " is %" PRId64 ", which is not in [0, %" PRId64 ")", i, key,
                bucket_count);
        out->starts[key]++;
    }
    /* Each bucket is filled from its end, which leaves the mark at its start. */
    for (int64_t b = 0; b < bucket_count; b++) out->starts[b + 1] += out->starts[b];
    for (int64_t i = count - 1; i >= 0; i--) out->order[--out->starts[keys[i * stride]]] = i;
    return NULL;
}

static int compare_strings(const void *a, const void *b, void *context) {
    const size_t offset = *(const size_t *)context;
    return strcmp(*(const char *const *)((const char *)a + offset),
                  *(const char *const *)((const char *)b + offset));
}

void sort_by_string(void *items, size_t count, size_t size, size_t offset) {
    if (count) qsort_r(items, count, size, compare_strings, &offset);
}
