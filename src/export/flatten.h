/* From lowered IR to subgraphs. */
#pragma once

#include "export/graph.h"

/* Fills `g`, and adds a subgraph for each region. The block must be numbered, and hold nothing but
 * constants, _Builtin ops, If and While. The model does not depend on it afterwards. */
tufa_status *export_flatten(export_model *m, const ir_block *block, export_subgraph *g);
