/* Replaces an If or Case whose selector is constant with the branch that it takes, and drops an
 * assertion that always holds. */
#include "ops/control/flow.h"
#include "passes/passes.h"
#include "passes/support/region.h"

static bool decide(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (op->def != &op_if && op->def != &op_case && op->def != &op_assert) return false;
    const tensor *selector = op->in[0]->type.value;
    if (!selector) return false;
    if (op->def == &op_assert) return tensor_int(selector, 0) && pass_replace_op(op, NULL);
    ir_block *taken = NULL;
    ir_check(b, status_unless_harmless(flow_choose(op, selector, &taken)));
    return taken && pass_inline_region(op, taken, 1);
}

const pass_def pass_fold_branches = {.name = "fold-branches", .visit = decide};
