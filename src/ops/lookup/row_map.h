/* A hash map from rows of elements to rows of elements, for any plain dtype or strings.
 *
 * Entries are appended to a log, which an index of open-addressed slots points into. Replacing or
 * removing one only marks it dead; a full log is rebuilt from the living, so the cost per change is
 * constant on average. The caller does the locking. */
#pragma once

#include "base/arena.h"
#include "tensor/tensor.h"

/* The elements of one key or one value. */
typedef struct {
    tufa_dtype dtype;
    int64_t width;
} row_type;

static inline size_t row_size(row_type type) { return (size_t)type.width * dtype_size(type.dtype); }
bool row_equal(row_type type, const void *a, const void *b);

/* Row `index` of a tensor made of such rows. */
static inline void *row_at(row_type type, const tensor *t, int64_t index) {
    return tensor_at(t, index * type.width);
}

/* Empty with only the two types set. */
typedef struct {
    row_type key, value;
    int64_t count; /* of living entries */
    int64_t used, capacity; /* of the log */
    tensor keys, values, living, slots;
    mem_arena lenders; /* holds the tensors whose strings the newer entries borrow */
} row_map;

/* Each key's value, or NULL where there is none; valid until the next change. */
void row_map_find(const row_map *m, const void *keys, int64_t count, const void **values);

/* Makes room for the rows of these tensors, which row_map_put may then be given. They must own
 * their elements. */
tufa_status *row_map_reserve(row_map *m, mem_budget *budget, const tensor *keys,
                             const tensor *values);

/* Gives the value that it replaces, or NULL. */
const void *row_map_put(row_map *m, const void *key, const void *value);
void row_map_remove(row_map *m, const void *key);

/* Copies out the `count` entries, oldest first. Strings are borrowed until the next change. */
void row_map_list(const row_map *m, const tensor *keys, const tensor *values);

/* Frees everything, and leaves the map empty. */
void row_map_clear(row_map *m);
