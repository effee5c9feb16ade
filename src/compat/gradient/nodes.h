/* IR back into a graph: an op becomes a node, and a region a function. Only what a value needs is
 * written, and no further back than the values that the graph has already. */
#pragma once

#include "compat/graph/description.h"
#include "passes/support/pointer_map.h"

typedef struct {
    TF_Graph *graph;
    TF_Graph *library; /* which gets the functions */
    const char *prefix;
    operation_list awaited; /* by every node that reads state */

    pointer_map outputs; /* of values; the caller frees its arena */
    map names;
} node_writer;

/* Says that the graph has this value. The first word on a value counts. */
tufa_status *writer_bind(node_writer *w, const ir_value *value, TF_Output output);

/* Writes what the first `count` results of the block need. It refuses to do again what would come
 * out differently, or would change anything. */
tufa_status *writer_write(node_writer *w, const ir_block *block, int count, TF_Output *out);

/* Begins a node "PREFIX/NODE_grad/OP", where NODE is the one whose gradient it serves. */
TF_OperationDescription *writer_describe(node_writer *w, const char *node, const char *op);
