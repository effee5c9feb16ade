#include "base/map.h"

enum { LARGEST_UNSALTED = 1024 }; /* slots */

/* A file's keys could be made to collide, so a large map is salted with an address, which differs
 * in each process. A small one has the same order every time. */
static uint64_t hash_of(const map *m, str key) {
    return str_hash(key, m->capacity > LARGEST_UNSALTED ? (uintptr_t)str_hash : 0) | UINT64_C(1)
                                                                                         << 63;
}

static map_slot *find(const map *m, str key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        map_slot *slot = &m->slots[at & (m->capacity - 1)];
        if (!slot->hash || (slot->hash == hash && str_equal(slot->key, key))) return slot;
    }
}

void *map_get(const map *m, str key) {
    return m->count ? find(m, key, hash_of(m, key))->value : NULL;
}

void map_clear(map *m, str key) {
    if (m->count) find(m, key, hash_of(m, key))->value = NULL;
}

static tufa_status *grow(map *m, mem_arena *arena) {
    map larger = {.count = m->count, .capacity = m->capacity ? 2 * m->capacity : 8};
    TRY_NEW(larger.slots, arena, larger.capacity);
    for (size_t i = 0; i < m->capacity; i++) {
        map_slot slot = m->slots[i];
        if (!slot.hash) continue;
        if (m->capacity == LARGEST_UNSALTED) slot.hash = hash_of(&larger, slot.key);
        *find(&larger, slot.key, slot.hash) = slot;
    }
    *m = larger;
    return NULL;
}

tufa_status *map_put(map *m, mem_arena *arena, str key, void *value) {
    if (m->count >= m->capacity / 4 * 3) TRY(grow(m, arena));
    uint64_t hash = hash_of(m, key);
    map_slot *slot = find(m, key, hash);
    if (!slot->hash) {
        *slot = (map_slot){.key = key, .hash = hash};
        m->count++;
    }
    slot->value = value;
    return NULL;
}
