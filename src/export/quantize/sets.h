/* Disjoint sets of indices. A zeroed array has each index in a set of its own. */
#pragma once

#include <stddef.h>

/* `links[i]` is 0 if i leads its set, and otherwise one more than another member. */
static inline size_t sets_find(size_t *links, size_t i) {
    for (; links[i]; i = links[i] - 1) links[i] = links[links[i] - 1] ?: links[i];
    return i;
}

/* The leader of `a` leads both. */
static inline void sets_unite(size_t *links, size_t a, size_t b) {
    a = sets_find(links, a), b = sets_find(links, b);
    if (a != b) links[b] = a + 1;
}
