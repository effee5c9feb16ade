#include "ir/infer.h"
#include "ops/contents.h"
#include "ops/control/flow.h"
#include "ops/grad.h"
#include "ops/interpret.h"
#include "tensor/weight.h"

/* The search for the shapes that hold on every iteration multiplies through nested loops. Past
 * these bounds it settles for unknown shapes. */
enum { MAX_ROUNDS = 6, MAX_SEARCHED_DEPTH = 3 };

bool flow_is_invariant(const ir_op *loop, int index) {
    const ir_block *body = loop->regions[WHILE_BODY];
    const ir_value *next = ir_return_of(body)->in[index];
    while (ir_defined_by(next, &op_identity)) next = next->op->in[0];
    return next == body->params[index];
}

static int loops_around(const ir_op *op) {
    int depth = 0;
    while ((op = op->block->parent)) depth += op->def == &op_while;
    return depth;
}

/* Infers a region on the types that the loop's results have so far. */
static tufa_status *infer_region(const ir_op *op, int which) {
    ir_block *region = op->regions[which];
    for (int i = 0; i < op->out_count; i++)
        if (op->out[i].type.dtype) region->params[i]->type = op->out[i].type;
    return op_infer_block(region);
}

/* Widens the results' types to cover what the body returns. */
static tufa_status *widen(ir_op *op, bool *changed) {
    const ir_op *returned = ir_return_of(op->regions[WHILE_BODY]);
    *changed = false;
    for (int i = 0; i < op->out_count; i++) {
        ir_type *type = &op->out[i].type;
        const ir_type *next = &returned->in[i]->type;
        REQUIRE(!type->dtype || !next->dtype || type->dtype == next->dtype,
                "variable %d enters the loop as %s, but the body gives %s", i,
                dtype_name(type->dtype), dtype_name(next->dtype));
        tensor_shape either = shape_either(&type->shape, &next->shape);
        *changed |= !attr_field_equal(ATTR_SHAPE, &either, &type->shape);
        type->shape = either;
    }
    return NULL;
}

static tufa_status *check_regions(ir_op *op) {
    REQUIRE(op->region_count == 2, "needs two functions, not %d", op->region_count);
    REQUIRE(op->out_count == op->in_count, "the body gives %d results for %d variables",
            op->out_count, op->in_count);
    int verdicts = ir_return_of(op->regions[WHILE_COND])->in_count;
    REQUIRE(verdicts == 1, "the condition gives %d results, not one", verdicts);
    TRY(ir_bind_params(op->regions[WHILE_COND], op, 0));
    return ir_bind_params(op->regions[WHILE_BODY], op, 0);
}

static tufa_status *while_infer(ir_op *op) {
    TRY(check_regions(op));
    for (int i = 0; i < op->out_count; i++) {
        const ir_type *first = &op->in[i]->type;
        op->out[i].type = flow_is_invariant(op, i) ? *first : ir_type_plain(first);
    }
    int rounds = loops_around(op) < MAX_SEARCHED_DEPTH ? MAX_ROUNDS : 0;
    for (bool changed = true; changed; rounds--) {
        for (int i = 0; i < op->out_count && rounds == 0; i++)
            if (!flow_is_invariant(op, i)) op->out[i].type.shape = SHAPE_UNKNOWN;
        TRY(infer_region(op, WHILE_BODY));
        TRY(widen(op, &changed));
    }
    return infer_region(op, WHILE_COND);
}

static tufa_status *test_condition(op_call *call, tensor *args, bool *holds) {
    tensor verdict = {0};
    for (int i = 0; i < call->in_count; i++) args[i] = tensor_share(&call->in[i]);
    TRY(op_run_block(call->env, call->op->regions[WHILE_COND], args, &verdict));
    tufa_status *error = weight_force(&verdict);
    if (!error) error = flow_truth(&verdict, holds);
    tensor_release(&verdict);
    return error;
}

/* The variables are moved through the body, so that it finds a tensor list unique. Each run of a
 * region checks the deadline. */
static tufa_status *while_eval(op_call *call) {
    tensor *args;
    TRY_NEW(args, call->scratch, call->in_count);
    for (;;) {
        bool holds = false;
        TRY(test_condition(call, args, &holds));
        tensor *to = holds ? args : call->out;
        for (int i = 0; i < call->in_count; i++) to[i] = tensor_move(&call->in[i]);
        if (!holds) return NULL;
        TRY(op_run_block(call->env, call->op->regions[WHILE_BODY], args, call->in));
    }
}

const op_def op_while = {
    .name = "While",
    .inputs = OP_ARGS(ARG("input", 0, ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_LIST)),
    .regions = "cond body",
    .traits = OP_DYNAMIC | OP_TAKES_DEFERRED | OP_CONDITIONAL,
    .infer_regions = while_infer,
    .eval = while_eval,
    .grad = grad_through_regions,
};
