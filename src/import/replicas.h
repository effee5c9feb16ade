/* Computations that were replicated over the cores of a TPU run once for each core, in turn. */
#pragma once

#include "import/dataflow.h"

/* The name of the replicated computation that a node is part of; NULL if there is none. */
const str *replicas_cluster_of(const df_node *node);

/* Copies each such computation for every replica after the first. */
tufa_status *replicas_expand(df_graph *graph);
