/* The part of a source graph or function that one use of it reaches, with names resolved to edges.
 * It is the scratch form between the two: source graph -> resolve -> replicas -> frames -> emit ->
 * IR. */
#pragma once

#include "import/import.h"
#include "import/source.h"

typedef struct df_node df_node;
typedef LIST(df_node *) df_nodes;

typedef struct {
    df_node *node;
    int64_t index; /* of the output, or CONTROL_EDGE */
} df_edge;
typedef LIST(df_edge) df_edges;

/* What becomes a block. */
typedef struct {
    df_nodes params;
    df_node *end; /* a Return: its data edges are the results, and its control edges the targets */
} df_body;

struct df_node {
    const char *name;
    const source_node *source; /* NULL for a node that import made */
    source_attrs source_attrs; /* with their placeholders bound */
    op_role role;
    const op_def *def;
    const void *attrs;
    df_edges in; /* data first, then control */
    LIST(df_body) bodies; /* regions that import made; others are functions, named by attributes */
    tufa_dtype dtype; /* of a parameter, if it is declared */
    int used_outputs; /* one more than the highest that an edge leads from */
    bool is_awaited; /* a control edge leads from it */
    bool keeps_references;
    const char *const *captures; /* these two for custom_gradients.h; the first ends with NULL */
    const char *lost_gradient;
    Tf__Node *proto; /* these two for unknown.h */
    const Tf__OpDef *signature;

    unsigned mark; /* for df_walk */
    df_node *other_replicas; /* these three for replicas.h */
    int other_replica_count, replica;
    struct frame_facts *facts; /* for frames.h */
    struct emitted *outputs; /* for emit.h */
    int output_count;
    bool follows_write; /* some path leads to it from a write through a TF1 reference */
};

typedef struct {
    mem_arena *arena;
    df_body body;
    df_nodes nodes; /* those that came from source nodes */
    unsigned marks_used;
} df_graph;

/* Cut at the entry's inputs. A placeholder that is reached and not fed is among the nodes. */
tufa_status *df_resolve_entry(source_graph *source, const import_entry *entry, mem_arena *arena,
                              df_graph *out);
tufa_status *df_resolve_function(source_graph *source, const source_function *function,
                                 source_attrs bindings, bool for_gradient, mem_arena *arena,
                                 df_graph *out);

tufa_status *df_new_node(df_graph *g, const char *name, op_role role, const op_def *def,
                         df_node **out);

/* Adds an edge into the node. Data edges must be added first. */
tufa_status *df_connect(df_graph *g, df_node *node, df_edge from);

int df_data_count(const df_node *node);

/* Lists nodes so that each comes after its inputs, in any number of steps, each node once. */
typedef struct {
    df_graph *graph;
    df_nodes order;
    /* If set, nodes that it refuses are neither listed nor passed through. */
    bool (*admits)(const df_node *node, const void *context);
    const void *context;

    unsigned mark;
    LIST(df_edge) stack; /* each with the position of its next input */
} df_walk;

/* Adds what `root` reaches. Only one walk over a graph may be under way. */
tufa_status *df_walk_from(df_walk *walk, df_node *root);

/* Adds 'node "dense/MatMul" (MatMul)' to an error, if there is one. */
tufa_status *df_blame(const df_node *node, tufa_status *error);
