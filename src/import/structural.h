/* Ops that say how a graph is put together, or where it runs, rather than what it computes. Import
 * resolves them, and the IR has none. */
#pragma once

#include "ir/op_def.h"

typedef enum {
    ROLE_OP, /* becomes an op of the IR */
    ROLE_UNKNOWN,
    ROLE_PLACEHOLDER,
    ROLE_PARAM, /* of the block */
    ROLE_NOTHING, /* only gathers control edges */
    ROLE_ABSENT, /* a branch's result that only another branch has, and that nothing reads */
    ROLE_FORWARD, /* each output is the input at its position, or else the last input */

    /* The rest are TF1's control flow: see frames.h. */
    ROLE_SWITCH,
    ROLE_MERGE,
    ROLE_TRIGGER,
    ROLE_ENTER,
    ROLE_EXIT,
    ROLE_NEXT_ITERATION,
    ROLE_LOOP_COND,
} op_role;

typedef struct {
    /* Separated by spaces. One that starts with "Ref" passes on a TF1 variable, not its value. */
    const char *names;
    const char *outputs; /* their names, if there are several */
    const op_def *def; /* for ROLE_OP */
    op_role role;
    enum { ALL_INPUTS, NOT_THE_FIRST, NOT_THE_LAST } inputs; /* the other one chooses a device */
} structural_op;

/* NULL for any other op. */
const structural_op *structural_find(str name);
