/* Every value that one tensor list passes through, in and out of loops and branches. For a TF1
 * TensorArray those are its flows, which its ops hand on just as the newer ops do a list. */
#pragma once

#include "base/list.h"
#include "passes/support/match.h"
#include "passes/support/pointer_map.h"

typedef enum {
    ROLE_RESERVE,
    ROLE_FROM_ROWS,
    ROLE_SCATTER,
    ROLE_SET,
    ROLE_PUSH,
    ROLE_RESIZE,
    ROLE_GET,
    ROLE_GATHER,
    ROLE_POP,
    ROLE_STACK,
    ROLE_CONCAT,
    ROLE_LENGTH,
} list_role;

/* The places of an op's operands, and of the list among its results, counted from one. */
typedef struct {
    const op_def *def;
    list_role role;
    int list, index, size, item, rows, shape, result;
} list_op;

/* NULL for any other op. */
const list_op *list_op_of(const ir_op *op);

/* NULL for place zero. */
static inline ir_value *list_operand_at(const ir_op *op, int place) {
    return place ? op->in[place - 1] : NULL;
}

typedef struct {
    LIST(ir_value *) values;
    LIST(ir_op *) ops;
    tufa_dtype dtype;
    tensor_shape item; /* what is known of every item */
    bool is_dense; /* its items all have one shape, and only the ops of list_op_of touch it */
    bool is_written; /* other than by being made from rows */
    bool may_grow;
} list_family;

/* The family of a list, whose values it adds to `seen`. It lives in that map's arena. */
tufa_status *list_find_family(ir_value *list, pointer_map *seen, list_family *out);
