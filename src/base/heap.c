#include "base/heap.h"

static bool is_below(const heap *h, heap_item a, heap_item b) {
    return a.key < b.key || (h->stable && a.key == b.key && a.id > b.id);
}

static void raise_from(heap *h, int64_t hole, heap_item item) {
    for (; hole > 0 && is_below(h, h->items[(hole - 1) / 2], item); hole = (hole - 1) / 2)
        h->items[hole] = h->items[(hole - 1) / 2];
    h->items[hole] = item;
}

void heap_push(heap *h, heap_item item) { raise_from(h, h->count++, item); }

/* The hole sinks to a leaf and the last item rises from there. GNU's C++ library does the same, so
 * ties come out of an unstable heap in TensorFlow's order. */
heap_item heap_pop(heap *h) {
    heap_item top = h->items[0], last = h->items[--h->count];
    int64_t hole = 0;
    for (int64_t child = 1; child < h->count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < h->count && !is_below(h, h->items[child + 1], h->items[child])) child++;
        h->items[hole] = h->items[child];
    }
    raise_from(h, hole, last);
    return top;
}
