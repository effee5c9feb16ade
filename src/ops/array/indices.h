/* Checked indices, for the ops that gather and scatter. A row is everything that one index selects:
 * the elements along the axes after those it indexes. */
#pragma once

#include "ops/array/attrs.h"
#include "ops/call.h"

enum { ROW_IGNORED = -1 };

typedef struct {
    int64_t count, row_length;
    const int64_t *rows;
} row_list;

/* The rows that each element of `indices` selects along an axis of `shape`. */
tufa_status *rows_by_index(const tensor *indices, const tensor_shape *shape, int axis,
                           mem_arena *arena, row_list *out);

/* The rows that the tuples along the last axis of `indices` select; they are no longer than the
 * rank of `shape`. A tuple that is out of range is an error, or ROW_IGNORED if the policy says so.
 */
tufa_status *rows_by_tuple(const tensor *indices, const tensor_shape *shape,
                           const index_policy_attrs *policy, mem_arena *arena, row_list *out);

/* The shape of all the rows that tuples select. Both ranks are known. */
tufa_status *rows_shape(const tensor_shape *indices, const tensor_shape *shape, tensor_shape *out);

/* Copies the listed rows of `from` to consecutive rows of `to`. Ignored ones become zeros. */
void rows_gather(const row_list *list, size_t element_size, void *to, const void *from);

/* The same between tensors, for `count` whole rows along the first axis. */
void rows_pick(const tensor *to, const tensor *from, const int64_t *rows, int64_t count);

#define INDEX_POLICY_ATTRS \
    OP_ATTRS(index_policy_attrs, OP_ATTR(index_policy_attrs, bad_indices_policy, OP_STRING("")))

/* Steps an index to the next in row-major order; after the last it is all zeros again. */
static inline void index_advance(const tensor_shape *shape, int64_t *index) {
    for (int axis = shape->rank - 1; axis >= 0 && ++index[axis] == shape->dims[axis]; axis--)
        index[axis] = 0;
}
