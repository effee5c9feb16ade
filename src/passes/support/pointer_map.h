/* What a pass notes about ops, values or variables, by their addresses. */
#pragma once

#include "base/map.h"

typedef struct {
    mem_arena arena;
    map by_address;
} pointer_map;

static inline void *pointer_map_get(const pointer_map *m, const void *key) {
    return map_get(&m->by_address, (str){(const char *)&key, sizeof key});
}

static inline tufa_status *pointer_map_put(pointer_map *m, const void *key, const void *value) {
    const char *kept = arena_copy(&m->arena, &key, sizeof key);
    TRY_ALLOC(kept);
    return map_put(&m->by_address, &m->arena, (str){kept, sizeof key}, (void *)value);
}
