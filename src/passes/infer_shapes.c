/* Turns the results that shape arithmetic has worked out in full into constants. The arithmetic is
 * part of typing (ops/contents.h), which the driver does for each op as it reaches it. */
#include "passes/passes.h"

static bool materialise(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    bool changed = false;
    for (int i = 0; i < op->out_count && op->def != &op_const; i++) {
        ir_value *result = &op->out[i];
        if (!result->type.value || !result->uses) continue;
        ir_value *constant = ir_constant(b, result->type.value);
        if (!constant) return false;
        ir_replace(result, constant);
        changed = true;
    }
    return changed;
}

const pass_def pass_infer_shapes = {.name = "infer-shapes", .visit = materialise};
