#include "ops/lookup/table.h"

#include "ops/interpret.h"
#include "ops/lookup/buckets.h"

struct table {
    object base;
    table_kind kind;
    tufa_dtype key_dtype, value_dtype;
    tensor_shape key_shape, value_shape; /* of one entry */

    pthread_rwlock_t lock; /* guards the rest */
    row_map entries;
    bucket_layout buckets; /* of a dense table */
};

#define UNDER_LOCK(t, take, work)          \
    ({                                     \
        take(&(t)->lock);                  \
        __typeof__(work) locked_ = (work); \
        pthread_rwlock_unlock(&(t)->lock); \
        locked_;                           \
    })
#define READING(t, work) UNDER_LOCK(t, pthread_rwlock_rdlock, work)
#define WRITING(t, work) UNDER_LOCK(t, pthread_rwlock_wrlock, work)

static void table_destroy(object *self) {
    table *t = (table *)self;
    row_map_clear(&t->entries);
    tensor_release(&t->buckets.empty_key);
    tensor_release(&t->buckets.deleted_key);
    pthread_rwlock_destroy(&t->lock);
    mem_free(t);
}

const object_class table_class = {"lookup table", table_destroy};

static tufa_status *set_buckets(table *t, const table_attrs *attrs, const tensor *markers,
                                mem_budget *budget) {
    bucket_layout *b = &t->buckets;
    t->key_shape = markers[0].shape;
    t->entries.key.width = markers[0].count;
    REQUIRE(t->key_shape.rank <= 1 && markers[0].count > 0 &&
                shape_same(&t->key_shape, &markers[1].shape),
            "empty_key %s and deleted_key %s must be scalars, or vectors of one length",
            SHAPE_TEXT(&t->key_shape), SHAPE_TEXT(&markers[1].shape));
    REQUIRE(!row_equal(t->entries.key, markers[0].data, markers[1].data),
            "empty_key and deleted_key must differ");
    b->max_load = attrs->max_load_factor;
    REQUIRE(b->max_load > 0 && b->max_load < 1, "max_load_factor must lie between 0 and 1");
    TRY(buckets_check_count(b->count = attrs->initial_num_buckets));
    TRY(tensor_keep(budget, &markers[0], &b->empty_key));
    return tensor_keep(budget, &markers[1], &b->deleted_key);
}

tufa_status *table_new(table_kind kind, const table_attrs *attrs, const tensor *markers,
                       mem_budget *budget, table **out) {
    REQUIRE(dtype_in(attrs->key_dtype, DTYPES_INDEX | DTYPE(STRING)) &&
                dtype_in(attrs->value_dtype, DTYPES_PLAIN | DTYPE(STRING)),
            "a table from %s to %s is not supported", dtype_name(attrs->key_dtype),
            dtype_name(attrs->value_dtype));
    REQUIRE(shape_is_static(&attrs->value_shape) && attrs->value_shape.rank <= 1,
            "value_shape %s must be that of a scalar or vector", SHAPE_TEXT(&attrs->value_shape));
    TRY(shape_check(&attrs->value_shape));
    table *t;
    TRY_ALLOC(t = mem_alloc(sizeof *t));
    *t = (table){.kind = kind,
                 .key_dtype = attrs->key_dtype,
                 .value_dtype = attrs->value_dtype,
                 .value_shape = attrs->value_shape,
                 .lock = PTHREAD_RWLOCK_INITIALIZER,
                 .entries = {.key = {attrs->key_dtype, 1},
                             .value = {attrs->value_dtype, shape_count(&attrs->value_shape)}}};
    object_init(&t->base, &table_class);
    tufa_status *error = kind == TABLE_DENSE ? set_buckets(t, attrs, markers, budget) : NULL;
    if (error) object_release(t);
    else *out = t;
    return error;
}

tufa_status *table_of(const tensor *handle, table **out) {
    return tensor_object(handle, &table_class, (void **)out);
}

tufa_dtype table_key_dtype(const table *t) { return t->key_dtype; }
tufa_dtype table_value_dtype(const table *t) { return t->value_dtype; }
int64_t table_size(table *t) { return READING(t, t->entries.count); }
bool table_is_initialized(table *t) { return t->kind == TABLE_STATIC && table_size(t) > 0; }

tufa_status *table_expect_dtypes(const table *t, tufa_dtype key, tufa_dtype value) {
    REQUIRE(key == t->key_dtype && value == t->value_dtype, "the table maps %s to %s, not %s to %s",
            dtype_name(t->key_dtype), dtype_name(t->value_dtype), dtype_name(key),
            dtype_name(value));
    return NULL;
}

/* ---- Checking arguments ---- */

/* The shape of the values that go with these keys. */
static tufa_status *values_shape(const table *t, const tensor *keys, tensor_shape *out) {
    *out = keys->shape;
    out->rank -= t->key_shape.rank;
    REQUIRE(!t->key_shape.rank ||
                (out->rank >= 0 && shape_last(&keys->shape) == t->key_shape.dims[0]),
            "keys have shape %s, which must end in %s", SHAPE_TEXT(&keys->shape),
            SHAPE_TEXT(&t->key_shape));
    return shape_append_range(out, &t->value_shape, 0, t->value_shape.rank);
}

static int64_t count_rows(const table *t, const tensor *keys) {
    return keys->count / shape_count(&t->key_shape);
}

static bool is_reserved(const table *t, const tensor *keys, int64_t row) {
    if (t->kind != TABLE_DENSE) return false;
    row_type key = {t->key_dtype, t->buckets.empty_key.count};
    return buckets_reserve_key(&t->buckets, key, row_at(key, keys, row));
}

/* Also gives the shape of their values. */
static tufa_status *check_keys(const table *t, const tensor *keys, tufa_dtype value_dtype,
                               tensor_shape *shape) {
    TRY(table_expect_dtypes(t, keys->dtype, value_dtype));
    TRY(values_shape(t, keys, shape));
    if (t->kind == TABLE_DENSE)
        for (int64_t row = count_rows(t, keys); row-- > 0;)
            REQUIRE(!is_reserved(t, keys, row), "empty_key and deleted_key cannot be used as keys");
    return NULL;
}

static tufa_status *check_entries(const table *t, const tensor *keys, const tensor *values) {
    tensor_shape shape;
    TRY(check_keys(t, keys, values->dtype, &shape));
    REQUIRE(shape_same(&shape, &values->shape), "values have shape %s, but must have %s",
            SHAPE_TEXT(&values->shape), SHAPE_TEXT(&shape));
    return NULL;
}

static tufa_status *expect_initialized(const table *t) {
    if (t->kind != TABLE_STATIC || t->entries.count) return NULL;
    return status_new(TUFA_FAILED_PRECONDITION, "the table is empty: no initializer has filled it");
}

static tufa_status *expect_mutable(const table *t) {
    return t->kind == TABLE_STATIC ? status_unimplemented("a static table cannot change") : NULL;
}

/* ---- Reading ---- */

static tufa_status *find(const table *t, const tensor *keys, const tensor *fallback,
                         const tensor *out) {
    enum { CHUNK = 256 };
    TRY(expect_initialized(t));
    const row_map *m = &t->entries;
    size_t size = row_size(m->value);
    /* The other kinds accept a default for each key too, but use only the first. */
    size_t fallback_step = t->kind == TABLE_MUTABLE && fallback->count == out->count ? size : 0;
    for (int64_t first = 0, rows = count_rows(t, keys); first < rows; first += CHUNK) {
        const void *found[CHUNK];
        int64_t count = int_min(CHUNK, rows - first);
        row_map_find(m, row_at(m->key, keys, first), count, found);
        for (int64_t i = 0; i < count; i++)
            memcpy((char *)out->data + (first + i) * size,
                   found[i] ? found[i] : (char *)fallback->data + (first + i) * fallback_step,
                   size);
    }
    return tensor_seal(out);
}

tufa_status *table_find(table *t, mem_budget *budget, const tensor *keys, const tensor *fallback,
                        tensor *out) {
    tensor_shape shape;
    TRY(check_keys(t, keys, fallback->dtype, &shape));
    REQUIRE(shape_same(&fallback->shape, &t->value_shape) || shape_same(&fallback->shape, &shape),
            "default_value has shape %s, but must have %s or %s", SHAPE_TEXT(&fallback->shape),
            SHAPE_TEXT(&t->value_shape), SHAPE_TEXT(&shape));
    TRY(tensor_alloc(budget, fallback->dtype, &shape, out));
    return READING(t, find(t, keys, fallback, out));
}

static tufa_status *list_entries(const table *t, mem_budget *budget, tensor *keys, tensor *values) {
    TRY(tensor_alloc(budget, t->key_dtype, &SHAPE(t->entries.count), keys));
    tensor_shape shape;
    TRY(values_shape(t, keys, &shape));
    TRY(tensor_alloc(budget, t->value_dtype, &shape, values));
    row_map_list(&t->entries, keys, values);
    return NULL;
}

static tufa_status *export(const table *t, mem_budget *budget, tensor *keys, tensor *values) {
    TRY(expect_initialized(t));
    TRY(t->kind == TABLE_DENSE ? buckets_export(&t->buckets, &t->entries, budget, keys, values)
                               : list_entries(t, budget, keys, values));
    TRY(tensor_seal(keys));
    return tensor_seal(values);
}

tufa_status *table_export(table *t, mem_budget *budget, tensor *keys, tensor *values) {
    return READING(t, export(t, budget, keys, values));
}

/* ---- Writing ---- */

static tufa_status *conflict(const tensor *keys, int64_t row) {
    text message = {0};
    text_add(&message, "the table is given different values for the key ");
    tensor_format_element(keys, row, &message);
    return text_to_error(&message, TUFA_FAILED_PRECONDITION);
}

static tufa_status *put_rows(const table *t, row_map *m, const tensor *keys, const tensor *values) {
    for (int64_t row = 0, rows = count_rows(t, keys); row < rows; row++) {
        if (is_reserved(t, keys, row)) continue;
        const void *value = row_at(m->value, values, row);
        const void *old = row_map_put(m, row_at(m->key, keys, row), value);
        if (old && t->kind == TABLE_STATIC && !row_equal(m->value, old, value))
            return conflict(keys, row);
    }
    return NULL;
}

/* Adds entries to the table's own map, or to one that is to replace it. */
static tufa_status *put(const table *t, row_map *m, mem_budget *budget, const tensor *keys,
                        const tensor *values) {
    tensor kept[2] = {0};
    tufa_status *error = tensor_keep(budget, keys, &kept[0]);
    if (!error) error = tensor_keep(budget, values, &kept[1]);
    if (!error) error = row_map_reserve(m, budget, &kept[0], &kept[1]);
    if (!error) error = put_rows(t, m, &kept[0], &kept[1]);
    op_release_all(kept, 2);
    return error;
}

static tufa_status *replace(table *t, mem_budget *budget, const tensor *keys,
                            const tensor *values) {
    if (t->kind == TABLE_STATIC && t->entries.count)
        return keys->count == t->entries.count
                   ? NULL
                   : status_new(TUFA_FAILED_PRECONDITION, "the table already holds other entries");
    row_map fresh = {.key = t->entries.key, .value = t->entries.value};
    tufa_status *error = put(t, &fresh, budget, keys, values);
    row_map_clear(error ? &fresh : &t->entries);
    TRY(error);
    t->entries = fresh;
    t->buckets.count = count_rows(t, keys);
    return NULL;
}

tufa_status *table_initialize(table *t, mem_budget *budget, const tensor *keys,
                              const tensor *values) {
    REQUIRE(t->kind == TABLE_STATIC, "a mutable table takes no initializer");
    return table_import(t, budget, keys, values);
}

static tufa_status *check_buckets(const table *t, const tensor *keys, const tensor *values) {
    TRY(table_expect_dtypes(t, keys->dtype, values->dtype));
    int64_t count = count_rows(t, keys);
    REQUIRE(shape_same(&keys->shape, &SHAPE(count, shape_count(&t->key_shape))) &&
                shape_same(&values->shape, &SHAPE(count, shape_count(&t->value_shape))),
            "keys %s and values %s are not this table's buckets", SHAPE_TEXT(&keys->shape),
            SHAPE_TEXT(&values->shape));
    return buckets_check_count(count);
}

tufa_status *table_import(table *t, mem_budget *budget, const tensor *keys, const tensor *values) {
    TRY(t->kind == TABLE_DENSE ? check_buckets(t, keys, values) : check_entries(t, keys, values));
    REQUIRE(keys->count || t->kind != TABLE_STATIC, "a static table needs at least one entry");
    return WRITING(t, replace(t, budget, keys, values));
}

static tufa_status *insert(table *t, mem_budget *budget, const tensor *keys, const tensor *values) {
    if (t->kind == TABLE_DENSE) buckets_fit(&t->buckets, t->entries.count + count_rows(t, keys));
    return put(t, &t->entries, budget, keys, values);
}

tufa_status *table_insert(table *t, mem_budget *budget, const tensor *keys, const tensor *values) {
    TRY(expect_mutable(t));
    TRY(check_entries(t, keys, values));
    return WRITING(t, insert(t, budget, keys, values));
}

tufa_status *table_remove(table *t, const tensor *keys) {
    tensor_shape shape;
    TRY(expect_mutable(t));
    TRY(check_keys(t, keys, t->value_dtype, &shape));
    pthread_rwlock_wrlock(&t->lock);
    for (int64_t row = 0, rows = count_rows(t, keys); row < rows; row++)
        row_map_remove(&t->entries, row_at(t->entries.key, keys, row));
    pthread_rwlock_unlock(&t->lock);
    return NULL;
}
