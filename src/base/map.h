/* A hash table from bytes to a pointer, in an arena. `map m = {0}` is empty. */
#pragma once

#include "base/arena.h"
#include "base/str.h"

typedef struct {
    str key; /* borrowed: it must outlive the map */
    uint64_t hash; /* 0 in an unused slot */
    void *value;
} map_slot;

typedef struct {
    map_slot *slots;
    size_t count, capacity;
} map;

/* NULL if the key is absent. */
void *map_get(const map *m, str key);

/* Adds the key or replaces its value. */
tufa_status *map_put(map *m, mem_arena *arena, str key, void *value);

/* Sets the key's value to NULL, if it has one. */
void map_clear(map *m, str key);
