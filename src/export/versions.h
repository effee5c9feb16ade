/* Op versions, by which an older runtime knows to refuse what it would get wrong. */
#pragma once

#include "export/graph.h"

/* The first version of the node's op that has its dtypes, ranks and options. */
int export_op_version(const export_node *node);
