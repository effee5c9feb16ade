/* TF1's control flow into If, Case and While.
 *
 * There, a Switch sends a tensor down one of its outputs and makes the others dead. A node with a
 * dead input, data or control, is dead too, except that a Merge gives whichever input is live. A
 * loop is a frame, into which tensors Enter; each of its variables is a cycle through a Merge, a
 * Switch on the LoopCond, and a NextIteration, and leaves by an Exit.
 *
 * frames.c finds the context in which each node is live. outline.c then moves the nodes of each
 * conditional and loop, innermost first, into the regions of new nodes. */
#pragma once

#include "import/dataflow.h"

/* Leaves only ops, parameters and forwarding, and no cycles. */
tufa_status *frames_to_regions(df_graph *graph);

/* ---- Between the two files ---- */

typedef struct frame_construct frame_construct;

/* A branch of a conditional, or the inside of a loop. The top level is NULL. */
typedef struct {
    frame_construct *owner;
} frame_context;

/* A node where branches meet: a Merge, or a wait for something that only one of them runs. */
typedef struct {
    df_node *node;
    int stage, position; /* the stage of the node as a join; the position among its construct's */
    struct frame_arm {
        df_edge edge; /* its node is NULL if the branch gives nothing */
        int position; /* among the Merge's inputs */
    } * arms; /* for each branch */
} frame_join;
typedef LIST(frame_join) frame_joins;

struct frame_construct {
    const char *name;
    const frame_context *parent;
    int depth;
    frame_context *branches; /* in the order of a Switch's outputs; a loop has one */
    int branch_count;
    const op_def *def; /* If, Case or While */
    df_edge selector; /* of a loop: its LoopCond */
    frame_joins joins;
    df_nodes variables, exits; /* of a loop: its Merges and Exits */
    df_node *gate; /* of a loop: it follows every Enter, and precedes all that they feed */
};

/* A node without facts, a parameter or a constant made here, belongs wherever it is used. */
typedef struct frame_facts {
    const frame_context *context;
    frame_construct *opens; /* for a Switch, an Enter or a gate */
    int only_live_output; /* for a Switch whose way is known; else -1 */
    df_node *next_iteration; /* for a loop's Merge */

    int stage; /* the most joins on any path to here: those of one stage are independent */

    /* For outline.c. */
    df_node *copy;
    df_node *home; /* the If or Case that runs it, unless it is so trivial that several may */
} frame_facts;

tufa_status *frame_give_facts(df_graph *g, df_node *node, const frame_context *context);

/* Turns a Merge into a node that forwards these, and keeps its control edges. */
tufa_status *frame_forward(df_graph *g, df_node *merge, const df_edge *data, int count);

/* An int32 constant. */
tufa_status *frame_position(df_graph *g, int position, df_edge *out);

/* What a branch gives for a node of another branch: it fails the run. */
tufa_status *frame_missing(df_graph *g, const char *name, df_edge *out);

/* The constructs within it must have been outlined. `copies_left` bounds the work. */
tufa_status *frame_outline(df_graph *g, frame_construct *construct, int64_t *copies_left);
