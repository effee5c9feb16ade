/* A sparse tensor travels as three dense ones: indices [entries, rank], values [entries] and the
 * dense shape [rank]. That shape is only numbers, and may be far larger than any tensor's. */
#pragma once

#include "ops/call.h"

#define DTYPES_SPARSE (DTYPES_PLAIN | DTYPE(STRING))

#define SPARSE_INDICES(name) ARG(name, DTYPE(I64), ARG_RANK(2))
#define SPARSE_SHAPE(name) ARG(name, DTYPE(I64), ARG_RANK(1))
#define SPARSE_VALUES(name, dtypes) ARG(name, dtypes, ARG_T | ARG_RANK(1))
#define SPARSE_ARGS(prefix, dtypes)                                           \
    SPARSE_INDICES(prefix "indices"), SPARSE_VALUES(prefix "values", dtypes), \
        SPARSE_SHAPE(prefix "shape")

typedef struct {
    int64_t count;
    int rank;
    const int64_t *indices, *dims;
    tensor values; /* borrowed */
} sparse_tensor;

static inline const int64_t *sparse_index(const sparse_tensor *s, int64_t entry) {
    return s->indices + entry * s->rank;
}

/* For shape rules: checks that the three operands from `first` on agree. */
tufa_status *sparse_expect(const op_types *types, int first);

/* Gives the results from `first` on, `step` apart, the shapes of a sparse tensor of this rank. */
void sparse_set_result(const op_types *types, int first, int step, int64_t rank);

/* The shape rule of an op that makes a sparse tensor of the same rank as its first three operands.
 */
tufa_status *sparse_same_rank(const op_types *types);

/* From tensors that sparse_expect has passed; sparse_at takes three in a row. */
tufa_status *sparse_of(const tensor *indices, const tensor *values, const tensor *shape,
                       sparse_tensor *out);
static inline tufa_status *sparse_at(const tensor *parts, sparse_tensor *out) {
    return sparse_of(&parts[0], &parts[1], &parts[2], out);
}

/* Every element of a dense tensor, as an entry. */
tufa_status *sparse_from_dense(const op_call *call, const tensor *dense, sparse_tensor *out);

tufa_status *sparse_check_bounds(const sparse_tensor *s);

/* The indices must be in row-major order, and none repeated. */
tufa_status *sparse_check_order(const sparse_tensor *s);

/* Compares the first `depth` coordinates of two indices, as strcmp would. */
int sparse_compare(const int64_t *a, const int64_t *b, int depth);

/* Replaces *s with the listed entries, or with all in row-major order, in the call's scratch. */
tufa_status *sparse_pick(const op_call *call, const int64_t *entries, int64_t count,
                         sparse_tensor *s);
tufa_status *sparse_sort(const op_call *call, sparse_tensor *s);

/* Replaces s->indices with a copy in the call's scratch, which *out may change. */
tufa_status *sparse_edit_indices(const op_call *call, sparse_tensor *s, int64_t **out);

/* Sets the outputs from `first` on, `step` apart, to the indices, the values and, if the op has a
 * place for it, the shape. The op is OP_DYNAMIC. */
tufa_status *sparse_output(op_call *call, int first, int step, const sparse_tensor *s);

/* Steps through groups of entries that share their first `depth` coordinates, in one sorted tensor
 * or in two side by side. A group may be empty on one side. */
typedef struct {
    sparse_tensor sides[2];
    int depth;
    const int64_t *key; /* the index of one of the group's entries */
    int64_t begin[2], end[2];
} sparse_groups;

bool sparse_next_group(sparse_groups *g);

static inline int64_t sparse_group_size(const sparse_groups *g, int side) {
    return g->end[side] - g->begin[side];
}

/* The row-major position of the first `shape->rank` coordinates, which must be within it. */
static inline int64_t sparse_position(const int64_t *index, const tensor_shape *shape) {
    int64_t position = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        position = position * shape->dims[axis] + index[axis];
    return position;
}
