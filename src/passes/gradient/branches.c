/* The gradient of an If or a Case is another, over the same selector. Each forward branch also
 * gives the values that its gradient needs, for which the other branches give stand-ins. */
#include "ops/control/flow.h"
#include "passes/gradient/tape.h"

typedef struct {
    op_grad *g;
    int count;
    backward_region *branches;
    value_list operands; /* of the backward op */
    value_list *needed; /* by each branch */
} branch_gradient;

/* Passes a gradient to every branch, as that of one of its results or of one of its parameters. */
static void pass_in(branch_gradient *s, ir_value *d, int index, bool of_result) {
    if (!d) return;
    region_push(s->g, &s->operands, d);
    for (backward_region *r = s->branches; r < s->branches + s->count; r++) {
        ir_value *of = of_result ? r->forward->last->in[index] : r->forward->params[index];
        tape_add(s->g->tape, &r->b, of, region_param(s->g, r->b.block, d->type));
    }
}

/* What some branch has found for this parameter, or NULL. */
static ir_value *any_sum(const branch_gradient *s, int param) {
    ir_value *sum = NULL;
    for (int r = 0; r < s->count && !sum; r++)
        sum = tape_sum(s->g->tape, s->branches[r].forward->params[param]);
    return sum;
}

static value_list finish_branch(branch_gradient *s, backward_region *r, const tufa_dtype *dtypes) {
    value_list results = {0};
    for (int i = 0; i < r->forward->param_count; i++) {
        ir_value *param = r->forward->params[i];
        if (dtypes[i])
            region_push(s->g, &results,
                        tape_sum(s->g->tape, param) ?: tape_zeros(&r->b, param, dtypes[i]));
    }
    return backward_finish(r, results);
}

static void return_needed(branch_gradient *s, int branch) {
    ir_block *forward = s->branches[branch].forward;
    ir_builder end = ir_builder_before(forward->last);
    value_list more = {0};
    for (int r = 0; r < s->count; r++)
        LIST_EACH(value, &s->needed[r]) {
            fake_param_attrs attrs = {(*value)->type.dtype, SHAPE_UNKNOWN};
            if (!(*value)->op) continue;
            region_push(s->g, &more,
                        r == branch
                            ? *value
                            : ir_result(ir_build(&end, &op_fake_param, &attrs, NULL, 0), 0));
        }
    if (ir_check(s->g->b, ir_finish(&end))) region_return_more(s->g, forward, more);
}

/* A parameter of a forward branch is had from the op's operand, and the rest from its results. */
static void pass_needed(branch_gradient *s, ir_op *forward, int first_result) {
    for (int r = 0; r < s->count; r++)
        LIST_EACH(value, &s->needed[r]) {
            region_push(s->g, &s->operands,
                        (*value)->op ? &forward->out[first_result++]
                                     : forward->in[1 + (*value)->index]);
            for (int other = 0; other < s->count; other++) {
                ir_value *param = region_param(s->g, s->branches[other].b.block, (*value)->type);
                if (other == r) backward_redirect(&s->branches[r], *value, param);
            }
        }
}

static tufa_status *build(branch_gradient *s, mem_arena *scratch) {
    op_grad *g = s->g;
    const ir_op *op = g->op;
    ir_block **regions;
    tufa_dtype *dtypes; /* of the parameters' gradients, where they have any */
    TRY_NEW(s->branches, scratch, s->count);
    TRY_NEW(s->needed, scratch, s->count);
    TRY_NEW(regions, scratch, s->count);
    TRY_NEW(dtypes, scratch, op->in_count);
    for (int r = 0; r < s->count; r++)
        if (!backward_start(g, op->regions[r], &s->branches[r])) return NULL;

    region_push(g, &s->operands, g->x[0]);
    for (int i = 1; i < op->in_count; i++) pass_in(s, grad_take_sum(g, i), i - 1, false);
    for (int i = 0; i < op->out_count; i++) pass_in(s, g->dy[i], i, true);
    for (int r = 0; r < s->count; r++) {
        tape_walk_back(g->tape, &s->branches[r].b, op->regions[r]->last);
        regions[r] = s->branches[r].b.block;
    }
    for (int i = 0; i < op->in_count - 1; i++)
        if (any_sum(s, i)) dtypes[i] = any_sum(s, i)->type.dtype;
    for (int r = 0; r < s->count; r++) s->needed[r] = finish_branch(s, &s->branches[r], dtypes);
    for (int r = 0; r < s->count; r++) return_needed(s, r);

    ir_op *forward = region_op_extend(g, (value_list){0});
    if (!forward) return NULL;
    pass_needed(s, forward, op->out_count);
    ir_op *backward = ir_build_with_regions(g->b, forward->def, forward->attrs, s->operands.items,
                                            (int)s->operands.count, regions, s->count);
    for (int i = 1, result = 0; i < op->in_count; i++)
        if (dtypes[i - 1]) g->dx[i] = ir_result(backward, result++);
    return NULL;
}

void gradient_of_branches(op_grad *g) {
    branch_gradient s = {.g = g, .count = g->op->region_count};
    ir_check(g->b, build(&s, &g->tape->entries.arena));
}
