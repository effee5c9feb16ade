/* A lookup table of any of TensorFlow's kinds, as a counted object. Safe between threads. */
#pragma once

#include "ops/call.h"

typedef struct table table;

typedef enum {
    TABLE_STATIC, /* filled once */
    TABLE_MUTABLE,
    TABLE_DENSE, /* mutable; its keys may be vectors, and it is saved as an array of buckets */
} table_kind;

/* Of the ops that make a table. Each sets only the fields that it has. */
typedef struct {
    str container, shared_name;
    bool use_node_name_sharing;
    tufa_dtype key_dtype, value_dtype;
    tensor_shape value_shape;
    int64_t initial_num_buckets;
    float max_load_factor;
} table_attrs;

/* Of LookupTableExport. */
typedef struct {
    tufa_dtype Tkeys, Tvalues;
} table_export_attrs;

extern const object_class table_class;

/* A dense table also takes two `markers`: the keys of an empty and of a deleted bucket. */
tufa_status *table_new(table_kind kind, const table_attrs *attrs, const tensor *markers,
                       mem_budget *budget, table **out);

/* The table that a handle holds; borrowed. */
tufa_status *table_of(const tensor *handle, table **out);

tufa_dtype table_key_dtype(const table *t);
tufa_dtype table_value_dtype(const table *t);
tufa_status *table_expect_dtypes(const table *t, tufa_dtype key, tufa_dtype value);

int64_t table_size(table *t);

/* True for a static table that has been filled. */
bool table_is_initialized(table *t);

/* `fallback` is one value, or one for each key. The caller releases *out, even after an error. */
tufa_status *table_find(table *t, mem_budget *budget, const tensor *keys, const tensor *fallback,
                        tensor *out);

/* Fills a static table. Doing so again with as many entries changes nothing. */
tufa_status *table_initialize(table *t, mem_budget *budget, const tensor *keys,
                              const tensor *values);

tufa_status *table_insert(table *t, mem_budget *budget, const tensor *keys, const tensor *values);
tufa_status *table_remove(table *t, const tensor *keys);

/* The contents, in the form that a checkpoint holds. The caller releases both outputs of
 * table_export, even after an error. */
tufa_status *table_import(table *t, mem_budget *budget, const tensor *keys, const tensor *values);
tufa_status *table_export(table *t, mem_budget *budget, tensor *keys, tensor *values);
