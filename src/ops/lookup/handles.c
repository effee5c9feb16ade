/* Ops that make a table, or find it by name. A TF1 table's reference is a handle like any other. */
#include "ops/lookup/table.h"
#include "ops/ops.h"

static tufa_status *make_table(const void *context, object **out) {
    const op_call *call = context;
    const table_kind *kind = call->op->def->row;
    return table_new(*kind, call->attrs, call->in, call->env->budget, (table **)out);
}

static tufa_status *named_eval(op_call *call) {
    const table_attrs *attrs = call->attrs;
    str name = attrs->shared_name;
    if (!name.size && attrs->use_node_name_sharing && call->op->origin.node)
        name = str_of(call->op->origin.node);
    void *found;
    TRY(name.size ? resource_find(call->env->resources, &table_class, attrs->container, name,
                                  make_table, call, &found)
                  : op_own_resource(call, &table_class, make_table, call, &found));
    TRY(table_expect_dtypes(found, attrs->key_dtype, attrs->value_dtype));
    return tensor_of_object(TUFA_RESOURCE, found, &call->out[0]);
}

static tufa_status *anonymous_eval(op_call *call) {
    object *made;
    TRY(make_table(call, &made));
    tufa_status *error = tensor_of_object(TUFA_RESOURCE, made, &call->out[0]);
    object_release(made);
    return error;
}

#define MAKES_TABLE(kind, ...)                                             \
    .outputs = OP_ARGS(ARG("table_handle", DTYPE(RESOURCE), ARG_RANK(0))), \
    .attrs = OP_ATTRS(table_attrs, OP_ATTR(table_attrs, key_dtype),        \
                      OP_ATTR(table_attrs, value_dtype), __VA_ARGS__),     \
    .traits = OP_DYNAMIC | OP_READS_STATE, .row = &(const table_kind) {    \
        kind                                                               \
    }

#define ANONYMOUS(...) MAKES_TABLE(__VA_ARGS__), .eval = anonymous_eval
#define NAMED(kind, ...)                                                          \
    MAKES_TABLE(kind, OP_ATTR(table_attrs, container, OP_STRING("")),             \
                OP_ATTR(table_attrs, shared_name, OP_STRING("")),                 \
                OP_ATTR(table_attrs, use_node_name_sharing, false), __VA_ARGS__), \
        .eval = named_eval

#define VALUE_SHAPE OP_ATTR(table_attrs, value_shape, 0)
#define BUCKETS \
    OP_ATTR(table_attrs, initial_num_buckets, 131072), OP_ATTR(table_attrs, max_load_factor, 0.8f)
#define MARKERS                                                        \
    OP_ARGS(ARG("empty_key", 0, 0, ARG_DTYPE(table_attrs, key_dtype)), \
            ARG("deleted_key", 0, 0, ARG_DTYPE(table_attrs, key_dtype)))

const op_def op_hash_table = {
    .name = "HashTableV2",
    NAMED(TABLE_STATIC),
};

const op_def op_mutable_hash_table = {
    .name = "MutableHashTableV2",
    NAMED(TABLE_MUTABLE),
};

const op_def op_mutable_hash_table_of_tensors = {
    .name = "MutableHashTableOfTensorsV2",
    NAMED(TABLE_MUTABLE, VALUE_SHAPE),
};

const op_def op_mutable_dense_hash_table = {
    .name = "MutableDenseHashTableV2",
    .inputs = MARKERS,
    NAMED(TABLE_DENSE, VALUE_SHAPE, BUCKETS),
};

const op_def op_anonymous_hash_table = {
    .name = "AnonymousHashTable",
    ANONYMOUS(TABLE_STATIC),
};

const op_def op_anonymous_mutable_hash_table = {
    .name = "AnonymousMutableHashTable",
    ANONYMOUS(TABLE_MUTABLE),
};

const op_def op_anonymous_mutable_hash_table_of_tensors = {
    .name = "AnonymousMutableHashTableOfTensors",
    ANONYMOUS(TABLE_MUTABLE, VALUE_SHAPE),
};

const op_def op_anonymous_mutable_dense_hash_table = {
    .name = "AnonymousMutableDenseHashTable",
    .inputs = MARKERS,
    ANONYMOUS(TABLE_DENSE, VALUE_SHAPE, BUCKETS),
};
