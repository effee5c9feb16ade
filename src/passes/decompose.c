/* Replaces each op that has no kernel with the ops that express it. */
#include "passes/passes.h"
#include "passes/support/region.h"

static bool expand(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (!op->def->expand) return false;
    ir_value **results = ir_alloc(b, op->out_count, sizeof(ir_value *));
    if (results) op->def->expand(b, op, results);
    return !b->error && pass_replace_op(op, results);
}

const pass_def pass_decompose = {.name = "decompose", .visit = expand};
