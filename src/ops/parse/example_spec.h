/* What an op that parses tf.Example or tf.SequenceExample looks for. The six such ops pass the same
 * things in different ways; this is the one form of them all. */
#pragma once

#include "data/example.h"
#include "ops/call.h"

/* The attributes for one of a record's two maps. Some ops take the keys as operands instead. */
typedef struct {
    attr_strings sparse_keys, dense_keys;
    attr_dtypes sparse_types, dense_types, ragged_value_types, ragged_split_types;
    attr_shapes dense_shapes;
} example_part_attrs;

typedef struct {
    example_part_attrs features, lists;
    attr_strings optional_lists;
} example_attrs;

typedef enum { FEATURE_SPARSE, FEATURE_DENSE, FEATURE_RAGGED } feature_kind;

/* The positions of a feature's results; -1 for those that it lacks. */
typedef struct {
    int values;
    int indices, shape; /* if sparse */
    int value_splits; /* if ragged */
    int steps; /* of a feature list: lengths if dense, splits if ragged */
} feature_results;

typedef struct {
    example_part part;
    feature_kind kind;
    tufa_dtype dtype;
    const tensor_shape *shape; /* if dense: of a record's or step's values. The first may vary. */
    feature_results results;

    /* These come from operands. */
    str key;
    const tensor *fallback; /* if dense and no list: the default, or the padding; empty if none */
    bool optional; /* if a dense list */
} example_feature;

static inline bool feature_varies(const example_feature *f) {
    return f->shape->rank > 0 && !dim_is_known(f->shape->dims[0]);
}

typedef struct {
    example_feature *items;
    int64_t count;
} example_spec;

/* `in` has the operands; those after the first are needed only if they are keys or defaults. */
tufa_status *example_spec_of(const op_def *def, const example_attrs *attrs, const tensor *in,
                             mem_arena *arena, example_spec *out);

/* The same from an op's constants. A default that is not one has its size, but no elements. */
tufa_status *example_spec_of_op(const ir_op *op, mem_arena *arena, example_spec *out);

/* The shape rule of each of the six ops. */
tufa_status *example_shape(const op_types *t);
