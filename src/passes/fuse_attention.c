/* Groups a product, a softmax of it and a product of that into an _Attention region, along with
 * whatever scales and masks the scores, so that they need never leave the cache. */
#include "ops/linalg/mat_mul.h"
#include "passes/passes.h"
#include "passes/support/group.h"
#include "passes/support/match.h"
#include "passes/support/outline.h"

/* A constant is packed once, which suits it better. */
static bool multiplies_activations(const ir_op *op) {
    return op && (op->def == &op_batch_mat_mul || op->def == &op_mat_mul) && fused_is_float(op) &&
           !ir_constant_of(op->in[1]);
}

/* True for as many matrices of the same size. */
static bool same_matrices(const ir_value *a, const ir_value *b) {
    const tensor_shape *s = &a->type.shape, *t = &b->type.shape;
    return t->rank >= 2 && shape_count(s) == shape_count(t) && shape_last(s) == shape_last(t) &&
           s->dims[s->rank - 2] == t->dims[t->rank - 2];
}

/* Follows sole users while they are views or, if allowed, elementwise. Gives the last value. */
static ir_value *follow(op_group *g, ir_value *value, bool elementwise) {
    for (ir_op *user; (user = ir_sole_user(value)); value = user->out) {
        bool suits = match_static_view(user) || (elementwise && fused_is_elementwise(user));
        if (!suits || !same_matrices(value, user->out) || !group_append(g, user)) break;
    }
    return value;
}

static bool weighs_values(const ir_op *op, const ir_value *weights) {
    return multiplies_activations(op) && op->in[0] == weights && !mat_mul_transposes(op, 0) &&
           shape_count(&op->out->type.shape) / shape_last(&op->out->type.shape) ==
               shape_count(&weights->type.shape) / shape_last(&weights->type.shape);
}

/* Each head's result can be written straight to where a Transpose would put its rows. */
static void take_transpose(op_group *g, ir_value *result) {
    op_group longer = *g;
    ir_op *op = ir_sole_user(follow(&longer, result, false));
    permutation perm;
    if (op && op->out_count == 1 && match_transpose(op->out, &perm) &&
        perm.axes[perm.rank - 1] == perm.rank - 1 && group_append(&longer, op))
        *g = longer;
}

static bool match_attention(op_group *g, ir_op *scores) {
    ir_value *logits = follow(g, scores->out, true);
    ir_op *softmax = ir_sole_user(logits);
    if (!softmax || softmax->def != &op_softmax) return false;
    group_take_sources(g, &logits->type.shape);
    if (!group_prepend(g, scores) || !group_append(g, softmax)) return false;
    ir_value *weights = follow(g, softmax->out, true);
    ir_op *product = ir_sole_user(weights);
    if (!weighs_values(product, weights) || !group_append(g, product)) return false;
    take_transpose(g, product->out);
    return true;
}

static tufa_status *fuse_block(ir_block *block, mem_arena *scratch) {
    outliner o;
    LIST(ir_op *) seeds = {0};
    TRY(outline_start(block, scratch, &o));
    IR_EACH_OP(op, block)
        if (multiplies_activations(op)) TRY(LIST_PUSH(scratch, &seeds, op));
    LIST_EACH(seed, &seeds) {
        op_group g = {0};
        if ((*seed)->block == block && match_attention(&g, *seed))
            TRY(outline(&o, g.ops, g.count, &op_attention, NULL));
    }
    return NULL;
}

static tufa_status *run(pass_context *context) {
    mem_arena scratch = {0};
    tufa_status *error = fuse_block(context->func->body, &scratch);
    arena_free(&scratch);
    return error;
}

const pass_def pass_fuse_attention = {.name = "fuse-attention", .run = run};
