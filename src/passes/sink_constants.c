/* Gives each region its own copy of the constants and variable handles that it is passed, so that
 * weights freeze, fold and pack inside branches and loops as they do outside. */
#include "ir/clone.h"
#include "ops/control/flow.h"
#include "ops/state/variable.h"
#include "passes/passes.h"

static bool is_free_to_copy(const ir_op *op) {
    return (op && op->def == &op_const) || variable_is_named_by(op);
}

static bool sink_into(ir_builder *b, ir_block *region, int index, const ir_op *source) {
    if (!region->params[index]->uses) return false;
    ir_builder start = {.block = region, .before = region->first};
    ir_op *copy = ir_clone_op(&start, source, NULL);
    if (!ir_check(b, ir_finish(&start))) return false;
    ir_replace(region->params[index], copy->out);
    return true;
}

static bool sink(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (!(op->def->traits & OP_CONDITIONAL)) return false;
    bool loops = op->def == &op_while, changed = false;
    int first = op->in_count - op->regions[0]->param_count;
    for (int i = op->in_count - first - 1; i >= 0; i--) {
        ir_value *operand = op->in[first + i];
        if (!is_free_to_copy(operand->op) || (loops && !flow_is_invariant(op, i))) continue;
        if (loops) ir_replace(&op->out[i], operand);
        for (int r = 0; r < op->region_count; r++)
            changed |= sink_into(b, op->regions[r], i, operand->op);
    }
    return changed;
}

const pass_def pass_sink_constants = {.name = "sink-constants", .visit = sink};
