/* Nodes of ops that tufa has no definition of. A program's own kernel needs their attributes, and
 * export also needs the dtypes and order of their results, which a SavedModel declares. */
#pragma once

#include "import/dataflow.h"
#include "import/saved_model.h"
#include "ops/control/unsupported.h"

/* Keeps the signatures that the file declares in the source graph. */
tufa_status *unknown_keep_signatures(const meta_graph *meta);

/* Sets the node's `proto`, and its `signature` if the file has one that the node fits. */
tufa_status *unknown_decode(const source_graph *source, mem_arena *arena, df_node *node);

/* For a node with a signature: the position of an output's first tensor, or -1. */
int64_t unknown_first_of(const df_node *node, str output);

/* What its stand-in is built with. */
tufa_status *unknown_describe(const df_node *node, bool is_in_function, mem_arena *arena,
                              unsupported_attrs *out);
