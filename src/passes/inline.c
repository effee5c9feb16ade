/* Replaces each call, or _Loop, with the ops of its function. */
#include "ops/ops.h"
#include "passes/passes.h"
#include "passes/support/region.h"

static bool inline_call(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context, (void)b;
    return (op->def == &op_call_function || op->def == &op_loop) &&
           pass_inline_region(op, op->regions[0], 0);
}

const pass_def pass_inline = {.name = "inline", .visit = inline_call};
