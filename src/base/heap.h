/* A priority queue in storage that the caller provides. */
#pragma once

#include "base/status.h"

typedef struct {
    double key;
    int64_t id;
} heap_item;

/* items[0] has the greatest key. */
typedef struct {
    heap_item *items;
    int64_t count;
    bool stable; /* among equal keys, the lowest id comes first */
} heap;

void heap_push(heap *h, heap_item item);
heap_item heap_pop(heap *h);
