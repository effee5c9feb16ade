#pragma once

#include "ir/ir.h"

/* Before lowering: the first op on float64, which LiteRT will compute in float32; or NULL. */
const ir_op *lower_find_narrowed(const ir_block *block);
