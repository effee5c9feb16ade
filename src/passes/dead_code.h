/* An op is dead if nothing uses its results and it writes no state. */
#pragma once

#include "ir/ir.h"

/* Erases the op if it is dead, and then whatever only it used. */
void pass_erase_if_dead(ir_op *op);

/* Erases every dead op in the block and its regions. */
void pass_erase_dead_ops(ir_block *block);
