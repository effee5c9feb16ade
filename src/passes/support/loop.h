/* What the passes over counted loops find out about a While. */
#pragma once

#include "base/list.h"
#include "passes/support/match.h"

/* Pure, on plain dtypes, and with shapes that follow from its operands; or a _Loop. */
bool pass_is_plannable(const ir_op *op);

/* An op on a tensor list or a TensorArray that a counted loop may take along. */
typedef struct {
    const op_def *def;
    enum { LIST_OTHER, LIST_READS, LIST_WRITES, LIST_STACKS } role;
    int data; /* the operand that holds items, or -1 */
} loop_list_op;

const loop_list_op *loop_list_op_of(const ir_op *op);

/* What the body adds to an integer variable, if that is a constant; else 0. */
int64_t loop_increment_of(const ir_op *loop, int variable);

/* An integer that is `start + step * trip` on every trip. */
typedef struct {
    bool known;
    int64_t start, step;
} progression;

/* The rows that a body takes from a tensor, by a list that holds them or by slicing it. */
typedef struct {
    ir_op *op;
    ir_value *source; /* outside the loop, or a constant */
    int axis;
    progression index;
} loop_read;

/* The items that a body puts in a list that is then stacked. */
typedef struct {
    ir_op *op, *stack;
    progression index; /* in steps of 1, -1 or 0 */
    int64_t size;
    tensor_shape item; /* what the list's ops demand */
    int rank; /* of an item, if that or the body tells */
    ir_value *preset; /* the one other item, if it was set before the loop */
} loop_write;

typedef struct {
    ir_op *op;
    int64_t trips;
    progression *values; /* by id in the body */
    LIST(loop_read) reads;
    LIST(loop_write) writes;
} counted_loop;

/* Both take a loop whose regions are numbered, and leave errors with the builder. The first sets
 * `trips` and `values`, and is false unless the loop is sure to end, after one trip or more. The
 * second sets the rest, and is false unless every use of a list is sure to succeed. */
bool loop_count_trips(ir_builder *b, mem_arena *scratch, counted_loop *loop);
bool loop_find_items(ir_builder *b, mem_arena *scratch, counted_loop *loop);

/* The tensor whose row this read of a list, at this index, is sure to give; or NULL. */
ir_value *loop_rows_read_by(ir_builder *b, const ir_op *read, int64_t index);

/* The lowest index that a write sets, and how many. */
static inline int64_t loop_rows_written(const counted_loop *loop, const loop_write *w) {
    return w->index.step ? loop->trips : 1;
}
static inline int64_t loop_first_row(const counted_loop *loop, const loop_write *w) {
    return w->index.start - (w->index.step < 0 ? loop->trips - 1 : 0);
}

/* Gives a block these parameters, which include all that are used. */
static inline void loop_set_params(ir_block *block, ir_value *const *params, size_t count) {
    block->param_count = (int)count;
    for (int i = 0; i < block->param_count; i++) (block->params[i] = params[i])->index = i;
}
