/* An op of the IR as the node that TensorFlow would have for it. */
#pragma once

#include "ir/ir.h"
#include "wire/message.h"

/* With every attribute, and no inputs. *out is NULL if TensorFlow has no such op
 * for these dtypes. It borrows from the op. */
tufa_status *export_node_proto(const ir_op *op, mem_arena *arena, Tf__Node **out);
