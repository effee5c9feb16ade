/* Naming the ops that lowering left. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "ir/ir.h"

/* `export_refusals r = {0}` has none. */
typedef struct {
    mem_arena arena;
    map seen;
    text lines;
} export_refusals;

/* Whether the file can hold the op as it is. */
bool export_is_lowered(const ir_op *op);

/* Adds a line for each kind of op that the file cannot hold. */
tufa_status *export_find_refusals(const ir_block *block, export_refusals *found);

/* Gives the error that lists them, if there are any, and frees the set. */
tufa_status *export_refuse(export_refusals *found);
