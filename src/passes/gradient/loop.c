/* The gradient of a While is another, which makes as many trips. The forward loop counts them, and
 * pushes each value that the gradient needs on a list of its own; the backward loop pops them.
 *
 * Each variable on a path has its gradient carried back. That of an invariant so becomes the sum
 * over the trips, and that of a list changes in place. */
#include "ops/control/flow.h"
#include "ops/control/tensor_list.h"
#include "passes/gradient/tape.h"

typedef struct {
    op_grad *g;
    backward_region back;
    ir_builder before, end; /* before the forward loop, and at the end of its body */
    value_list more_operands, more_results; /* of the forward loop and its body */
    value_list operands, results; /* of the backward loop and its body */
    int *places; /* for each forward variable, which backward one is its gradient; 0 for none */
} loop_gradient;

/* Gives the parameter of the forward body. */
static ir_value *add_forward_variable(loop_gradient *s, ir_value *first) {
    ir_block *const *regions = s->g->op->regions;
    if (!first) return NULL;
    region_push(s->g, &s->more_operands, first);
    region_param(s->g, regions[WHILE_COND], first->type);
    return region_param(s->g, regions[WHILE_BODY], first->type);
}

/* Gives the parameter of the backward body. With no first value, the variable starts as the next of
 * those that the forward loop gained. */
static ir_value *add_backward_variable(loop_gradient *s, ir_value *first, ir_type type) {
    region_push(s->g, &s->operands, first);
    return region_param(s->g, s->back.b.block, type);
}

static void count_trips(loop_gradient *s) {
    ir_value *made = add_forward_variable(s, ir_scalar(&s->before, TUFA_I32, 0));
    ir_value *left = add_backward_variable(s, NULL, (ir_type){.dtype = TUFA_I32});
    region_push(s->g, &s->more_results,
                IR_BUILD(&s->end, &op_add, NULL, made, ir_scalar(&s->end, TUFA_I32, 1)));
    region_push(s->g, &s->results,
                IR_BUILD(&s->back.b, &op_sub, NULL, left, ir_scalar(&s->back.b, TUFA_I32, 1)));
}

/* The gradient's first value is found beside the backward loop. */
static ir_value *carry_gradient(loop_gradient *s, int variable, tufa_dtype dtype) {
    op_grad *g = s->g;
    bool invariant = flow_is_invariant(g->op, variable);
    ir_value *first = g->dy[variable], *like = invariant ? g->x[variable] : &g->op->out[variable];
    if (!first && invariant) first = grad_take_sum(g, variable);
    s->places[variable] = (int)s->operands.count;
    return add_backward_variable(s, first ?: tape_zeros(g->b, like, dtype),
                                 (ir_type){.dtype = dtype, .shape = SHAPE_UNKNOWN});
}

static void differentiate_body(loop_gradient *s, int count) {
    op_grad *g = s->g;
    const ir_block *body = s->back.forward;
    ir_builder *b = &s->back.b;
    for (int i = 0; i < count; i++) {
        tufa_dtype dtype = body->params[i]->type.dtype;
        if (tape_on_path(g->tape, &g->op->out[i]) && dtype != TUFA_RESOURCE)
            tape_add(g->tape, b, body->last->in[i], carry_gradient(s, i, dtype));
    }
    tape_walk_back(g->tape, b, body->last);
    for (int i = 0; i < count; i++)
        if (s->places[i])
            region_push(g, &s->results,
                        tape_sum(g->tape, body->params[i])
                            ?: tape_zeros(b, body->params[i], TUFA_NO_DTYPE));

    /* Only now is it known what dtype a variable's handle stands for. */
    for (int i = 0; i < count; i++) {
        ir_value *sum = s->places[i] ? NULL : tape_sum(g->tape, body->params[i]);
        if (!sum) continue;
        if (!flow_is_invariant(g->op, i))
            grad_refuse(g, "it chooses among variables, which has no gradient");
        region_push(g, &s->results,
                    IR_BUILD(b, &op_add, NULL, carry_gradient(s, i, sum->type.dtype), sum));
    }
}

/* As a list's element_shape. */
static ir_value *known_shape(ir_builder *b, const ir_value *value) {
    tensor_shape shape = value->type.shape;
    if (shape.rank == RANK_UNKNOWN) return ir_scalar(b, TUFA_I32, -1);
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] < 0 || shape.dims[i] > INT32_MAX) shape.dims[i] = -1;
    return ir_ints(b, TUFA_I32, SHAPE(shape.rank), shape.dims);
}

static void hand_over(loop_gradient *s, ir_value *value, value_list *more_results) {
    op_grad *g = s->g;
    if (!value->op && flow_is_invariant(g->op, value->index)) {
        ir_value *param = add_backward_variable(s, g->x[value->index], value->type);
        backward_redirect(&s->back, value, param);
        region_push(g, more_results, param);
        return;
    }
    ir_value *any = ir_scalar(&s->before, TUFA_I32, -1);
    ir_value *list = add_forward_variable(
        s, IR_BUILD(&s->before, &op_empty_tensor_list, LIST_OF(value), any, any));
    region_push(g, &s->more_results,
                IR_BUILD(&s->end, &op_tensor_list_push_back, NULL, list, value));

    ir_builder start = {.block = s->back.b.block, .before = s->back.b.block->first};
    ir_value *in[] = {add_backward_variable(s, NULL, (ir_type){.dtype = TUFA_VARIANT}),
                      known_shape(&start, value)};
    ir_op *pop = ir_build(&start, &op_tensor_list_pop_back, LIST_OF(value), in, 2);
    backward_redirect(&s->back, value, ir_result(pop, 1));
    region_push(g, more_results, ir_result(pop, 0));
    ir_check(g->b, ir_finish(&start));
}

static ir_block *while_trips_are_left(loop_gradient *s) {
    backward_region cond;
    if (!backward_start(s->g, s->back.forward, &cond)) return NULL;
    const ir_block *body = s->back.b.block;
    ir_value *left = region_param(s->g, cond.b.block, body->params[0]->type);
    for (int i = 1; i < body->param_count; i++)
        region_param(s->g, cond.b.block, body->params[i]->type);
    IR_BUILD(&cond.b, &op_return, NULL,
             IR_BUILD(&cond.b, &op_greater, NULL, left, ir_scalar(&cond.b, TUFA_I32, 0)));
    ir_check(s->g->b, ir_finish(&cond.b));
    return cond.b.block;
}

void gradient_of_loop(op_grad *g) {
    const int count = g->op->in_count;
    ir_block *body = g->op->regions[WHILE_BODY];
    loop_gradient s = {
        .g = g, .before = ir_builder_before(g->op), .end = ir_builder_before(body->last)};
    if (!(s.places = ir_alloc(g->b, count, sizeof(int))) || !backward_start(g, body, &s.back))
        return;
    count_trips(&s);
    differentiate_body(&s, count);
    value_list needed = backward_finish(&s.back, s.results), more_results = {0};
    LIST_EACH(value, &needed) hand_over(&s, *value, &more_results);
    ir_check(g->b, ir_finish(&s.before));
    if (!ir_check(g->b, ir_finish(&s.end))) return;
    region_return_more(g, s.back.b.block, more_results);
    region_return_more(g, body, s.more_results);

    ir_op *forward = region_op_extend(g, s.more_operands);
    if (!forward) return;
    ir_value *gained = &forward->out[count];
    LIST_EACH(operand, &s.operands)
        if (!*operand) *operand = gained++;
    ir_block *regions[] = {[WHILE_COND] = while_trips_are_left(&s), [WHILE_BODY] = s.back.b.block};
    ir_op *backward = ir_build_with_regions(g->b, &op_while, NULL, s.operands.items,
                                            (int)s.operands.count, regions, 2);
    for (int i = 0; i < count; i++)
        if (s.places[i]) g->dx[i] = ir_result(backward, s.places[i]);
}
