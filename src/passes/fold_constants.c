/* Runs each pure op whose operands are constant. Shapes and branches fold in the same sweep, since
 * each of the three may be what the next op waits for. */
#include "ops/interpret.h"
#include "passes/passes.h"
#include "passes/support/match.h"

typedef struct {
    int64_t free_elements; /* results of up to this size are always worth keeping */
    bool may_replace_weights; /* and so are those no larger than their operands */
} fold_limits;

/* An op with regions is left alone, since a loop need not end. Lists and handles are not values
 * that a constant can hold. */
static bool is_foldable(const ir_op *op) {
    if (op->def == &op_const || !op->out_count || op->region_count || op->def->expand ||
        op->def->traits & OP_EFFECTS)
        return false;
    for (int i = 0; i < op->out_count; i++)
        if (!dtype_in(op->out[i].type.dtype, DTYPES_PLAIN | DTYPE(STRING))) return false;
    for (int i = 0; i < op->in_count; i++) {
        const ir_type *type = &op->in[i]->type;
        bool shape_will_do = op->def->traits & OP_SHAPE_ONLY && i == 0 &&
                             dtype_in(type->dtype, DTYPES_PLAIN) && shape_is_static(&type->shape);
        if (!match_constant(op->in[i]) && !shape_will_do) return false;
    }
    return true;
}

static int64_t elements_allowed(const ir_op *op, const fold_limits *limits) {
    if (op->def->traits & OP_VIEW) return INT64_MAX;
    int64_t given = 0;
    if (limits->may_replace_weights && !(op->def->traits & OP_SHAPE_ONLY))
        for (int i = 0; i < op->in_count; i++) given += match_constant(op->in[i])->count;
    return int_max(given, limits->free_elements);
}

static int64_t elements_expected(const ir_op *op) {
    int64_t count = 0;
    for (int i = 0; i < op->out_count; i++)
        count += int_max(shape_count(&op->out[i].type.shape), 0);
    return count;
}

/* False if the op fails, which it is left to do at run time. */
static bool evaluate(const pass_context *context, ir_builder *b, const ir_op *op, tensor *in,
                     tensor *out) {
    for (int i = 0; i < op->in_count; i++) {
        const tensor *constant = match_constant(op->in[i]);
        const ir_type *type = &op->in[i]->type;
        in[i] = constant ? tensor_share(constant) : tensor_borrow(type->dtype, type->shape, NULL);
    }
    op_env env = {.budget = context->func->budget};
    tufa_status *error = op_run(&env, op, in, out);
    op_release_all(in, op->in_count);
    bool succeeded = !error;
    ir_check(b, status_unless_harmless(error));
    return succeeded;
}

static bool replace_with(ir_builder *b, ir_op *op, const tensor *out, int64_t allowed) {
    for (int i = 0; i < op->out_count; i++) allowed -= out[i].count;
    for (int i = 0; i < op->out_count && allowed >= 0; i++) {
        ir_value *constant = op->out[i].uses ? ir_constant(b, &out[i]) : NULL;
        if (constant) ir_replace(&op->out[i], constant);
    }
    return allowed >= 0 && !b->error;
}

static bool fold(pass_context *context, ir_builder *b, ir_op *op, const fold_limits *limits) {
    if (pass_infer_shapes.visit(context, b, op) || pass_fold_branches.visit(context, b, op))
        return true;
    if (b->error || !is_foldable(op)) return false;
    int64_t allowed = elements_allowed(op, limits);
    if (elements_expected(op) > allowed) return false;
    tensor *in = mem_zalloc((size_t)(op->in_count + op->out_count) * sizeof *in);
    if (!in) return ir_check(b, status_no_memory());
    tensor *out = in + op->in_count;
    bool folded = evaluate(context, b, op, in, out) && replace_with(b, op, out, allowed);
    op_release_all(out, op->out_count);
    mem_free(in);
    return folded;
}

static bool fold_any(pass_context *context, ir_builder *b, ir_op *op) {
    return fold(context, b, op, &(fold_limits){1 << 16, .may_replace_weights = true});
}

static bool fold_small(pass_context *context, ir_builder *b, ir_op *op) {
    return fold(context, b, op, &(fold_limits){1 << 12, .may_replace_weights = false});
}

const pass_def pass_fold_constants = {.name = "fold-constants", .visit = fold_any};

/* For each plan, which would otherwise keep a copy of its own of whatever it folded. */
const pass_def pass_fold_small_constants = {.name = "fold-small-constants", .visit = fold_small};
