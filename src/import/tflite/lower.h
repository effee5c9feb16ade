/* Subgraphs into IR. */
#pragma once

#include "import/tflite/node.h"

/* TUFA_NOT_FOUND if there is none. */
tufa_status *tflite_find_tensor(const tflite_graph *graph, const char *name,
                                const tflite_tensor **out);

/* The inputs of the entry's subgraph that it needs and does not feed. */
tufa_status *tflite_unfed(const tflite_graph *graph, const import_entry *entry, mem_arena *arena,
                          tflite_tensors *out);

/* These add ops and a Return to the function. An entry that feeds every input of its subgraph runs
 * all of it, side effects included; any other runs only what its outputs need. */
tufa_status *tflite_lower_entry(const tflite_graph *graph, const import_entry *entry,
                                ir_func *func);

/* Zeroes the state tensors, and runs each subgraph that a CALL_ONCE names. */
tufa_status *tflite_lower_setup(const tflite_graph *graph, ir_func *func);

/* A subgraph as a region for the node's op. A condition's result becomes a scalar. */
ir_block *tflite_lower_region(tflite_node *n, int64_t index, bool is_condition);
