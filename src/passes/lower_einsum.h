#pragma once

#include "ir/builder.h"

/* As the pass lowers an Einsum, but with reshapes that measure their operands at run time. Shared
 * axes are taken to match. NULL if a rank is unknown or it takes a diagonal. */
ir_value *einsum_as_product(ir_builder *b, const ir_op *op);
