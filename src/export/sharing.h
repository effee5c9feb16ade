#pragma once

#include "export/graph.h"

/* LiteRT lets an op overwrite an operand that nothing else reads. It overlooks other readers of
 * what that operand is a view of, if that too was computed in place. This gives each such operand a
 * second reader, a SHAPE whose result is unused. It is the last change to a model's nodes. */
tufa_status *export_guard_views(export_model *m);
