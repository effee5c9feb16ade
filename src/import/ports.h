/* The tensors of a source graph as inputs and outputs. */
#pragma once

#include "base/suggest.h"
#include "import/format.h"
#include "import/source.h"

typedef LIST(import_port) port_list;

/* Puts the list in order of key. */
import_ports ports_sorted(port_list list);

/* One output of a node, keyed by its name. */
tufa_status *ports_of_output(const source_graph *graph, const source_node *node, int index,
                             mem_arena *arena, import_port *out);

/* How many outputs a node has; 1 if that cannot be told. */
tufa_status *ports_count_outputs(source_graph *graph, const source_node *node, int *out);

/* The `find_tensor`, `offer_tensors` and `unfed` of every format whose graph is a source_graph. */
tufa_status *ports_find_tensor(const import_model *model, const char *name, mem_arena *arena,
                               import_port *out);
void ports_offer_tensors(const import_model *model, suggestion *s);
tufa_status *ports_unfed(const import_model *model, const import_entry *entry, mem_arena *arena,
                         import_ports *out);

size_t ports_graph_bytes(const import_model *model);
