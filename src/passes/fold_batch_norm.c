/* Collapses inference-mode batch norms, and any chain of arithmetic with constants, into
 * x * scale + shift. Filters stay as they are: the planner applies both in the producer's epilogue.
 *
 * The result rounds differently. That is harmless unless something rounds or compares it later, as
 * in floor(x / 255 * 255), so such chains are left alone if they start from an exact value. */
#include "passes/passes.h"
#include "passes/support/affine.h"
#include "passes/support/pointer_map.h"

/* The largest terms that may cancel. A sum of products has rounding errors of that size already. */
enum { CANCELLATION_LIMIT = 16, CANCELLATION_LIMIT_OF_SUMS = 1024 };

/* What is noted of each op that was there before the sweep. */
static const bool exactness[] = {false, true};

static bool is_one_of(const ir_op *op, const op_def *const *defs) {
    while (op && *defs && *defs != op->def) defs++;
    return op && *defs;
}

static bool sums_products(const ir_op *op) {
    static const op_def *const defs[] = {
        &op_conv2d,        &op_depthwise_conv2d,      &op_conv3d, &op_mat_mul,
        &op_batch_mat_mul, &op_conv2d_backprop_input, NULL};
    return is_one_of(op, defs);
}

/* True if the last bit of an operand can make a large difference to the op's results: at a step, a
 * pole or the edge of its domain. */
static bool is_discontinuous(const ir_op *op) {
    static const op_def *const defs[] = {
        &op_floor,     &op_ceil,      &op_round,        &op_sign,
        &op_floor_div, &op_floor_mod, &op_truncate_div, &op_truncate_mod,
        &op_range,     &op_sqrt,      &op_rsqrt,        &op_log,
        &op_log1p,     &op_pow,       &op_asin,         &op_acos,
        &op_acosh,     &op_atanh,     &op_atan2,        &op_reciprocal,
        &op_div,       &op_real_div,  &op_div_no_nan,   &op_mul_no_nan,
        &op_xdivy,     &op_xlogy,     &op_xlog1py,      NULL};
    if (op->def == &op_return) return op->block->parent != NULL;
    for (int i = 0; i < op->out_count; i++)
        if (!dtype_in(op->out[i].type.dtype, DTYPES_INEXACT)) return true;
    return op->region_count || is_one_of(op, defs);
}

static bool must_be_exact(const pointer_map *notes, const ir_op *op) {
    for (int i = 0; i < op->out_count; i++)
        IR_EACH_USE(use, &op->out[i]) {
            const ir_op *user = use->op;
            if (sums_products(user) || user->def->traits & OP_SHAPE_ONLY) continue;
            if (is_discontinuous(user) || *(const bool *)pointer_map_get(notes, user)) return true;
        }
    return false;
}

static tufa_status *note_exactness(pointer_map *notes, const ir_block *block) {
    for (const ir_op *op = block->last; op; op = op->previous) {
        TRY(pointer_map_put(notes, op, &exactness[must_be_exact(notes, op)]));
        for (int r = 0; r < op->region_count; r++) TRY(note_exactness(notes, op->regions[r]));
    }
    return NULL;
}

/* The op after this one in its chain, or NULL at the end. */
static const ir_op *next_link(const ir_op *op) {
    const ir_op *user = ir_sole_user(op->out);
    return affine_operand(user) == op->out ? user : NULL;
}

static ir_value *collapse(ir_builder *b, affine_chain *chain, const ir_op *last, bool exact) {
    ir_value *x = affine_operand(last);
    const ir_op *first = last;
    for (ir_value *earlier; ir_sole_user(x) && (earlier = affine_operand(x->op)); x = earlier)
        first = x->op;
    chain->cancellation_limit =
        sums_products(x->op) ? CANCELLATION_LIMIT_OF_SUMS : CANCELLATION_LIMIT;

    int64_t op_count = 0;
    bool normalises = false, canonical = true;
    for (const ir_op *op = first; op; op = op == last ? NULL : ir_sole_user(op->out)) {
        if (!ir_check(b, affine_append(chain, op))) return NULL;
        normalises |= op->out_count > 1;
        canonical &= op->def == &op_mul ? op == first : op->def == &op_add && op == last;
        op_count++;
    }
    int64_t saved = op_count - affine_op_count(chain);
    bool gains = saved > 0 || (saved == 0 && !canonical && chain->steps.count == 1);
    return normalises || (gains && (!exact || sums_products(x->op))) ? affine_build(b, chain, x)
                                                                     : NULL;
}

static bool visit(pass_context *context, ir_builder *b, ir_op *op) {
    const bool *exact = pointer_map_get(context->state, op);
    if (!exact || !affine_operand(op) || next_link(op)) return false;
    affine_chain chain = {0};
    ir_value *result = collapse(b, &chain, op, *exact);
    arena_free(&chain.arena);
    if (result) ir_replace(op->out, result);
    return result != NULL;
}

static tufa_status *run(pass_context *context) {
    pointer_map notes = {0};
    tufa_status *error = note_exactness(&notes, context->func->body);
    if (!error) error = pass_sweep(&pass_fold_batch_norm, context, &notes);
    arena_free(&notes.arena);
    return error;
}

const pass_def pass_fold_batch_norm = {.name = "fold-batch-norm", .visit = visit, .run = run};
