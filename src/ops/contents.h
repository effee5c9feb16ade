/* Typing that follows shape arithmetic: it also works out the elements of short integer results,
 * wholly (`type.value`) or in part (`type.contents`), so that the shapes they decide are known. */
#pragma once

#include "ops/call.h"

/* ir_infer, and then the elements. It costs little if nothing has changed since the last. */
tufa_status *op_infer(ir_op *op);

/* The same for each op in turn. */
tufa_status *op_infer_block(ir_block *block);
