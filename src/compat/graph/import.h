/* Adding a GraphDef to a graph. */
#pragma once

#include "compat/graph/graph.h"

/* An output of a node of the GraphDef, or its CONTROL_EDGE. */
typedef struct {
    const char *node;
    int index;
} named_output;

typedef struct {
    named_output from;
    TF_Output to;
} input_mapping;

struct TF_ImportGraphDefOptions {
    mem_arena arena;
    const char *prefix, *default_device; /* or NULL */
    bool uniquify_names, uniquify_prefix;
    LIST(input_mapping) mappings;
    operation_list control_inputs;
    LIST(named_output) wanted_outputs, wanted_operations;
    bool failed; /* memory ran out while they were set */

    /* For copying the parts of a loop. */
    bool skips_mapped; /* nodes whose one output is mapped are left out */
    const TF_Graph *copy_of; /* whose nodes count as loaded only if they did there; or NULL */
};

struct TF_ImportGraphDefResults {
    mem_arena arena;
    output_list outputs;
    operation_list operations;
    LIST(const char *) unused_names;
    LIST(int) unused_indices;
};

/* Leaves the new operations without types. On failure, call graph_truncate. */
tufa_status *graph_import(TF_Graph *graph, str encoded, const TF_ImportGraphDefOptions *options,
                          mem_arena *scratch, TF_ImportGraphDefResults *results);
