/* What sets a dense table apart: two reserved keys, and TensorFlow's array of buckets, which is
 * how such a table is exported and saved. Lookups never use that array. */
#pragma once

#include "ops/lookup/row_map.h"

typedef struct {
    tensor empty_key, deleted_key;
    int64_t count; /* a power of two */
    float max_load;
} bucket_layout;

tufa_status *buckets_check_count(int64_t count);

/* True for either reserved key. */
bool buckets_reserve_key(const bucket_layout *b, row_type type, const void *key);

/* Grows the layout as TensorFlow does for this many entries. */
void buckets_fit(bucket_layout *b, int64_t entries);

/* The map as two matrices with a row for each bucket. Their strings are borrowed. */
tufa_status *buckets_export(const bucket_layout *b, const row_map *m, mem_budget *budget,
                            tensor *keys, tensor *values);
