/* The part of a graph that a gradient passes through, cut off from all that only feeds it. */
#pragma once

#include "compat/graph/graph.h"

typedef struct {
    output_list inputs; /* tensors, and the CONTROL_EDGE of each node that it waits for */
    output_list inner; /* what it computes, outside TF1's branches and loops */
} graph_part;

/* Fails unless a path of data leads from each source's node to one of the outputs. */
tufa_status *part_check_reached(output_list sources, output_list outputs, mem_arena *arena);

/* What the results need that varies with the sources, and the branches and loops that it is in. */
tufa_status *part_between(const TF_Graph *graph, output_list sources, output_list results,
                          mem_arena *arena, graph_part *out);

/* A function from the part's inputs to the results, which the caller frees. */
tufa_status *part_import(TF_Graph *graph, const graph_part *part, output_list results,
                         mem_arena *scratch, ir_func **out);
