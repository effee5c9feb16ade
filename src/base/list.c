#include "base/list.h"

tufa_status *list_grow(mem_arena *arena, void *items, size_t *capacity, size_t item_size) {
    size_t larger = *capacity ? 2 * *capacity : 4;
    void *old, *fresh;
    TRY_ALLOC(fresh = arena_alloc(arena, larger, item_size));
    memcpy(&old, items, sizeof old);
    mem_copy(fresh, old, *capacity * item_size);
    memcpy(items, &fresh, sizeof fresh);
    *capacity = larger;
    return NULL;
}
