/* The signatures of the ops that parse tf.Example and tf.SequenceExample. Every list's length
 * follows from a list of dtypes, so the attributes that only count are not read. */
#include "ops/ops.h"
#include "ops/parse/example_kernel.h"
#include "ops/parse/example_spec.h"

#define VALUE_DTYPES (DTYPE(F32) | DTYPE(I64) | DTYPE(STRING))

/* An attribute whose name is not its field's, with an optional default. */
#define RENAMED(attribute, field, ...)                                        \
    {                                                                         \
        .name = attribute, .kind = ATTR_KIND_OF(((example_attrs *)0)->field), \
        .offset = offsetof(example_attrs, field),                             \
        __VA_OPT__(.fallback = &(const attr_list){__VA_ARGS__})               \
    }

#define SERIALIZED(flags) ARG("serialized", DTYPE(STRING), flags)
#define STRINGS(name) ARG(name, DTYPE(STRING))
#define KEY_EACH(name, types) \
    ARG(name, DTYPE(STRING), ARG_RANK(0), ARG_LENGTH(example_attrs, types.count))
#define TYPED(name, dtypes, flags, types) ARG(name, dtypes, flags, ARG_DTYPES(example_attrs, types))
#define INT64_EACH(name, flags, types) \
    ARG(name, DTYPE(I64), flags, ARG_LENGTH(example_attrs, types.count))

#define DEFAULTS(prefix) TYPED(prefix "dense_defaults", VALUE_DTYPES, 0, features.dense_types)
#define SPARSE_AND_DENSE(prefix, part)                                               \
    INT64_EACH(prefix "sparse_indices", ARG_RANK(2), part.sparse_types),             \
        TYPED(prefix "sparse_values", VALUE_DTYPES, ARG_RANK(1), part.sparse_types), \
        INT64_EACH(prefix "sparse_shapes", ARG_RANK(1), part.sparse_types),          \
        TYPED(prefix "dense_values", VALUE_DTYPES, 0, part.dense_types)
#define RAGGED_VALUES(prefix, part) \
    TYPED(prefix "ragged_values", VALUE_DTYPES, ARG_RANK(1), part.ragged_value_types)
#define SPLITS(name, part) TYPED(name, DTYPES_INDEX, 0, part.ragged_split_types)

#define KEY_ATTRS(prefix, part) \
    RENAMED(prefix "sparse_keys", part.sparse_keys), RENAMED(prefix "dense_keys", part.dense_keys)
#define TYPE_ATTRS(prefix, dense_types_name, part, ...)             \
    RENAMED(prefix "sparse_types", part.sparse_types, __VA_ARGS__), \
        RENAMED(dense_types_name, part.dense_types, __VA_ARGS__),   \
        RENAMED(prefix "dense_shapes", part.dense_shapes, __VA_ARGS__)
#define RAGGED_ATTRS(prefix, part, ...)                                         \
    RENAMED(prefix "ragged_value_types", part.ragged_value_types, __VA_ARGS__), \
        RENAMED(prefix "ragged_split_types", part.ragged_split_types, __VA_ARGS__)

#define PARSES .traits = OP_DYNAMIC | OP_ANY_RANK, .shape = example_shape, .eval = example_eval

#define EXAMPLE_TYPE_ATTRS TYPE_ATTRS("", "Tdense", features)

const op_def op_parse_example = {
    .name = "ParseExample",
    .inputs = OP_ARGS(SERIALIZED(ARG_RANK(1)), STRINGS("names"),
                      KEY_EACH("sparse_keys", features.sparse_types),
                      KEY_EACH("dense_keys", features.dense_types), DEFAULTS("")),
    .outputs = OP_ARGS(SPARSE_AND_DENSE("", features)),
    .attrs = OP_ATTRS(example_attrs, EXAMPLE_TYPE_ATTRS),
    PARSES,
};

const op_def op_parse_example_v2 = {
    .name = "ParseExampleV2",
    .inputs = OP_ARGS(SERIALIZED(0), STRINGS("names"), STRINGS("sparse_keys"),
                      STRINGS("dense_keys"), STRINGS("ragged_keys"), DEFAULTS("")),
    .outputs = OP_ARGS(SPARSE_AND_DENSE("", features), RAGGED_VALUES("", features),
                       SPLITS("ragged_row_splits", features)),
    .attrs = OP_ATTRS(example_attrs, EXAMPLE_TYPE_ATTRS, RAGGED_ATTRS("", features)),
    PARSES,
};

const op_def op_parse_single_example = {
    .name = "ParseSingleExample",
    .inputs = OP_ARGS(SERIALIZED(ARG_RANK(0)), DEFAULTS("")),
    .outputs = OP_ARGS(SPARSE_AND_DENSE("", features)),
    .attrs = OP_ATTRS(example_attrs, EXAMPLE_TYPE_ATTRS, KEY_ATTRS("", features)),
    PARSES,
};

#define CONTEXT "context_"
#define LISTS "feature_list_"
#define OPTIONAL_LISTS LISTS "dense_missing_assumed_empty"
#define LENGTHS INT64_EACH(LISTS "dense_lengths", 0, lists.dense_types)
#define SEQUENCE_TYPE_ATTRS                             \
    TYPE_ATTRS(CONTEXT, "Tcontext_dense", features, 0), \
        TYPE_ATTRS(LISTS, LISTS "dense_types", lists, 0)

const op_def op_parse_sequence_example = {
    .name = "ParseSequenceExample",
    .inputs = OP_ARGS(SERIALIZED(ARG_RANK(1)), STRINGS("debug_name"), DEFAULTS(CONTEXT)),
    .outputs =
        OP_ARGS(SPARSE_AND_DENSE(CONTEXT, features), SPARSE_AND_DENSE(LISTS, lists), LENGTHS),
    .attrs = OP_ATTRS(example_attrs, SEQUENCE_TYPE_ATTRS, KEY_ATTRS(CONTEXT, features),
                      KEY_ATTRS(LISTS, lists), RENAMED(OPTIONAL_LISTS, optional_lists)),
    PARSES,
};

const op_def op_parse_sequence_example_v2 = {
    .name = "ParseSequenceExampleV2",
    .inputs =
        OP_ARGS(SERIALIZED(0), STRINGS("debug_name"), STRINGS(CONTEXT "sparse_keys"),
                STRINGS(CONTEXT "dense_keys"), STRINGS(CONTEXT "ragged_keys"),
                STRINGS(LISTS "sparse_keys"), STRINGS(LISTS "dense_keys"),
                STRINGS(LISTS "ragged_keys"), ARG(OPTIONAL_LISTS, DTYPE(BOOL)), DEFAULTS(CONTEXT)),
    .outputs =
        OP_ARGS(SPARSE_AND_DENSE(CONTEXT, features), RAGGED_VALUES(CONTEXT, features),
                SPLITS(CONTEXT "ragged_row_splits", features), SPARSE_AND_DENSE(LISTS, lists),
                LENGTHS, RAGGED_VALUES(LISTS, lists), SPLITS(LISTS "ragged_outer_splits", lists),
                SPLITS(LISTS "ragged_inner_splits", lists)),
    .attrs = OP_ATTRS(example_attrs, SEQUENCE_TYPE_ATTRS, RAGGED_ATTRS(CONTEXT, features, 0),
                      RAGGED_ATTRS(LISTS, lists, 0)),
    PARSES,
};

const op_def op_parse_single_sequence_example = {
    .name = "ParseSingleSequenceExample",
    .inputs = OP_ARGS(SERIALIZED(ARG_RANK(0)), STRINGS(OPTIONAL_LISTS),
                      KEY_EACH(CONTEXT "sparse_keys", features.sparse_types),
                      KEY_EACH(CONTEXT "dense_keys", features.dense_types),
                      KEY_EACH(LISTS "sparse_keys", lists.sparse_types),
                      KEY_EACH(LISTS "dense_keys", lists.dense_types), DEFAULTS(CONTEXT),
                      STRINGS("debug_name")),
    .outputs = OP_ARGS(SPARSE_AND_DENSE(CONTEXT, features), SPARSE_AND_DENSE(LISTS, lists)),
    .attrs = OP_ATTRS(example_attrs, SEQUENCE_TYPE_ATTRS),
    PARSES,
};
