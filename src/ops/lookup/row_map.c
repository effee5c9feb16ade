#include "ops/lookup/row_map.h"

typedef struct {
    uint32_t tag; /* the hash's upper half, which spares most comparisons of keys */
    uint32_t entry; /* counted from 1; 0 in an unused slot */
} slot;

bool row_equal(row_type type, const void *a, const void *b) {
    if (type.dtype != TUFA_STRING) return !memcmp(a, b, row_size(type));
    for (int64_t i = 0; i < type.width; i++)
        if (!str_equal(((const str *)a)[i], ((const str *)b)[i])) return false;
    return true;
}

static uint64_t row_hash(row_type type, const void *row) {
    uint64_t hash = (uintptr_t)str_hash; /* a salt, as in base/map.c */
    if (type.dtype != TUFA_STRING) return str_hash((str){row, row_size(type)}, hash);
    for (int64_t i = 0; i < type.width; i++) hash = str_hash(((const str *)row)[i], hash);
    return hash;
}

static slot *slot_at(const row_map *m, uint64_t position) {
    return (slot *)m->slots.data + (position & (uint64_t)(m->slots.count - 1));
}

/* The key's slot, or the unused one where it belongs. A dead entry keeps its slot. */
static slot *probe(const row_map *m, const void *key, uint64_t hash) {
    for (uint64_t position = hash;; position++) {
        slot *s = slot_at(m, position);
        if (!s->entry || (s->tag == hash >> 32 &&
                          row_equal(m->key, row_at(m->key, &m->keys, s->entry - 1), key)))
            return s;
    }
}

static const void *living_value(const row_map *m, const slot *s) {
    bool alive = s->entry && ((const bool *)m->living.data)[s->entry - 1];
    return alive ? row_at(m->value, &m->values, s->entry - 1) : NULL;
}

/* A probe reads a slot, then its entry, and then a string's bytes. These fetch the last two. */
static void fetch_entries(const row_map *m, const uint64_t *hashes, int64_t count, bool strings) {
    for (int64_t i = 0; i < count; i++) {
        const slot *s = slot_at(m, hashes[i]);
        if (s->entry && s->tag != hashes[i] >> 32) s = slot_at(m, hashes[i] + 1);
        if (!s->entry || s->tag != hashes[i] >> 32) continue;
        const void *key = row_at(m->key, &m->keys, s->entry - 1);
        __builtin_prefetch(strings ? ((const str *)key)->data : key);
        if (!strings) __builtin_prefetch(row_at(m->value, &m->values, s->entry - 1));
    }
}

/* Keys are hashed a batch ahead of their probes, so that a large map's cache misses overlap. */
void row_map_find(const row_map *m, const void *keys, int64_t count, const void **values) {
    enum { BATCH = 16, FITS_IN_CACHE = 4096 };
    if (!m->count) {
        for (int64_t i = 0; i < count; i++) values[i] = NULL;
        return;
    }
    size_t size = row_size(m->key);
    for (int64_t first = 0; first < count; first += BATCH) {
        const char *batch = (const char *)keys + first * size;
        int64_t length = int_min(BATCH, count - first);
        uint64_t hashes[BATCH];
        for (int64_t i = 0; i < length; i++)
            __builtin_prefetch(slot_at(m, hashes[i] = row_hash(m->key, batch + i * size)));
        if (m->count > FITS_IN_CACHE) fetch_entries(m, hashes, length, false);
        if (m->count > FITS_IN_CACHE && m->key.dtype == TUFA_STRING)
            fetch_entries(m, hashes, length, true);
        for (int64_t i = 0; i < length; i++)
            values[first + i] = living_value(m, probe(m, batch + i * size, hashes[i]));
    }
}

static const void *retire(row_map *m, const slot *s) {
    const void *value = living_value(m, s);
    if (value) {
        ((bool *)m->living.data)[s->entry - 1] = false;
        m->count--;
    }
    return value;
}

const void *row_map_put(row_map *m, const void *key, const void *value) {
    uint64_t hash = row_hash(m->key, key);
    slot *s = probe(m, key, hash);
    const void *replaced = retire(m, s);
    memcpy(row_at(m->key, &m->keys, m->used), key, row_size(m->key));
    memcpy(row_at(m->value, &m->values, m->used), value, row_size(m->value));
    ((bool *)m->living.data)[m->used] = true;
    *s = (slot){(uint32_t)(hash >> 32), (uint32_t)++m->used};
    m->count++;
    return replaced;
}

void row_map_remove(row_map *m, const void *key) {
    if (m->count) retire(m, probe(m, key, row_hash(m->key, key)));
}

void row_map_list(const row_map *m, const tensor *keys, const tensor *values) {
    for (int64_t i = 0, at = 0; i < m->used; i++) {
        if (!((const bool *)m->living.data)[i]) continue;
        memcpy(row_at(m->key, keys, at), row_at(m->key, &m->keys, i), row_size(m->key));
        memcpy(row_at(m->value, values, at++), row_at(m->value, &m->values, i), row_size(m->value));
    }
}

void row_map_clear(row_map *m) {
    tensor_release(&m->keys);
    tensor_release(&m->values);
    tensor_release(&m->living);
    tensor_release(&m->slots);
    arena_free(&m->lenders);
    m->count = m->used = m->capacity = 0;
}

/* Gives an empty map its room and the living entries of `old`, with strings of its own. */
static tufa_status *refill(row_map *m, mem_budget *budget, const row_map *old) {
    REQUIRE(m->capacity < INT32_MAX, "the table is too large");
    int64_t slots = 8;
    while (slots < 2 * m->capacity) slots *= 2;
    TRY(tensor_alloc_lasting(budget, m->key.dtype, &SHAPE(m->capacity, m->key.width), &m->keys));
    TRY(tensor_alloc_lasting(budget, m->value.dtype, &SHAPE(m->capacity, m->value.width),
                             &m->values));
    TRY(tensor_alloc_lasting(budget, TUFA_BOOL, &SHAPE(m->capacity), &m->living));
    TRY(tensor_alloc_lasting(budget, TUFA_U64, &SHAPE(slots), &m->slots));
    tensor_zero(&m->slots);
    for (int64_t i = 0; i < old->used; i++)
        if (((const bool *)old->living.data)[i])
            row_map_put(m, row_at(m->key, &old->keys, i), row_at(m->value, &old->values, i));
    TRY(tensor_seal(&m->keys));
    return tensor_seal(&m->values);
}

tufa_status *row_map_reserve(row_map *m, mem_budget *budget, const tensor *keys,
                             const tensor *values) {
    int64_t rows = keys->count / m->key.width;
    if (!rows) return NULL;
    if (rows > m->capacity - m->used) {
        row_map fresh = {.key = m->key, .value = m->value, .capacity = 2 * m->count + rows};
        tufa_status *error = refill(&fresh, budget, m);
        row_map_clear(error ? &fresh : m);
        TRY(error);
        *m = fresh;
    }
    if (keys->dtype == TUFA_STRING) TRY(arena_hold(&m->lenders, keys->owner));
    return values->dtype == TUFA_STRING ? arena_hold(&m->lenders, values->owner) : NULL;
}
