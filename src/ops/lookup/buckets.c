#include "ops/lookup/buckets.h"

#include "base/caps.h"
#include "base/hash.h"
#include "tensor/element.h"

tufa_status *buckets_check_count(int64_t count) {
    REQUIRE(count >= 4 && !(count & (count - 1)),
            "the number of buckets is %" PRId64 ", but must be a power of 2 and at least 4", count);
    return NULL;
}

bool buckets_reserve_key(const bucket_layout *b, row_type type, const void *key) {
    return row_equal(type, key, b->empty_key.data) || row_equal(type, key, b->deleted_key.data);
}

void buckets_fit(bucket_layout *b, int64_t entries) {
    while ((float)entries > (float)b->count * b->max_load && b->count < LIMIT_ELEMENTS)
        b->count *= 2;
}

static uint64_t element_hash(const tensor *keys, int64_t index) {
    return keys->dtype == TUFA_STRING ? hash_murmur(((const str *)keys->data)[index])
                                      : (uint64_t)tensor_int(keys, index);
}

static uint64_t key_hash(const tensor *keys, int64_t row, int64_t width) {
    if (width == 1) return element_hash(keys, row);
    uint64_t hash = 0;
    for (int64_t i = 0; i < width; i++)
        hash ^=
            element_hash(keys, row * width + i) + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4);
    return hash;
}

/* Steps that grow by one visit every bucket, and there are no fewer buckets than entries. */
static tufa_status *scatter(const bucket_layout *b, const row_map *m, const tensor *keys,
                            const tensor *values) {
    for (int64_t i = 0; i < b->count; i++)
        memcpy(row_at(m->key, keys, i), b->empty_key.data, row_size(m->key));
    tensor_zero(values);
    for (int64_t entry = 0; entry < m->used; entry++) {
        if (!((const bool *)m->living.data)[entry]) continue;
        int64_t at = (int64_t)key_hash(&m->keys, entry, m->key.width) & (b->count - 1);
        for (int64_t step = 1; !row_equal(m->key, row_at(m->key, keys, at), b->empty_key.data);) {
            at = (at + step++) & (b->count - 1);
            if (step % 64 == 0) TRY(caps_check_time()); /* keys can be chosen to collide */
        }
        memcpy(row_at(m->key, keys, at), row_at(m->key, &m->keys, entry), row_size(m->key));
        memcpy(row_at(m->value, values, at), row_at(m->value, &m->values, entry),
               row_size(m->value));
    }
    return NULL;
}

tufa_status *buckets_export(const bucket_layout *b, const row_map *m, mem_budget *budget,
                            tensor *keys, tensor *values) {
    TRY(tensor_alloc(budget, m->key.dtype, &SHAPE(b->count, m->key.width), keys));
    TRY(tensor_alloc(budget, m->value.dtype, &SHAPE(b->count, m->value.width), values));
    return scatter(b, m, keys, values);
}
