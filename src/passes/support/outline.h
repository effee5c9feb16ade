/* Moving ops of a block into the region of one new op. */
#pragma once

#include "base/list.h"
#include "ir/builder.h"

typedef struct {
    ir_block *block;
    mem_arena *scratch;
    ir_value **inner; /* by id: what stands for a value in the latest region to use it */
} outliner;

/* Numbers the block. Its ids then stay usable: a new op takes the id of the last op moved into it,
 * and a new result that of the value it replaces. */
tufa_status *outline_start(ir_block *block, mem_arena *scratch, outliner *out);

/* Replaces `ops`, which are in order, with one op of `def` where the last of them stood. Constants
 * are copied into the region. */
tufa_status *outline(const outliner *o, ir_op *const *ops, size_t count, const op_def *def,
                     const void *attrs);
