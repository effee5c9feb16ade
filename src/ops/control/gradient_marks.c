#include "ops/control/gradient_marks.h"

#include "ir/infer.h"
#include "ops/grad.h"

static tufa_status *pass_on_types(const op_types *t) {
    for (int i = 0; i < t->out_count; i++) t->out[i] = ir_type_plain(&t->in[i]);
    return NULL;
}

static tufa_status *pass_on(op_call *call) {
    for (int i = 0; i < call->out_count; i++) call->out[i] = tensor_move(&call->in[i]);
    return NULL;
}

static void forbid(op_grad *g) { grad_refuse(g, ((const mark_attrs *)g->op->attrs)->reason.data); }

static tufa_status *custom_infer(ir_op *op) {
    const attr_ints *receivers = &((const mark_attrs *)op->attrs)->receivers;
    REQUIRE(op->region_count == 1 && op->regions[0]->last->in_count == receivers->count,
            "its gradient function must give %" PRId64 " results", receivers->count);
    for (int64_t i = 0; i < receivers->count; i++)
        REQUIRE(receivers->items[i] >= 0 && receivers->items[i] < op->out_count,
                "its gradient function gives too many results");
    for (int i = 0; i < op->out_count; i++) op->out[i].type = ir_type_plain(&op->in[i]->type);
    return ir_infer_region_from(op->regions[0], op, 0);
}

static void custom_grad(op_grad *g) {
    const ir_op *op = g->op;
    const attr_ints *receivers = &((const mark_attrs *)op->attrs)->receivers;
    ir_value **args = ir_alloc(g->b, op->in_count, sizeof(ir_value *));
    for (int i = 0; args && i < op->in_count; i++)
        args[i] = i < op->out_count ? grad_incoming(g, i) : g->x[i];
    ir_op *call =
        ir_build_with_regions(g->b, &op_call_function, NULL, args, op->in_count, op->regions, 1);
    for (int i = 0; i < receivers->count; i++) g->dx[receivers->items[i]] = ir_result(call, i);
}

#define PASSED(name) ARG(name, 0, ARG_LIST, ARG_LENGTH(mark_attrs, passed))
#define MARK(more_traits, ...)                                                  \
    .inputs = OP_ARGS(PASSED("input"), ARG("others", 0, ARG_LIST)),             \
    .outputs = OP_ARGS(PASSED("output")),                                       \
    .attrs = OP_ATTRS(mark_attrs, OP_ATTR(mark_attrs, passed, 1), __VA_ARGS__), \
    .traits = OP_DYNAMIC | OP_ANY_RANK | OP_TAKES_DEFERRED | (more_traits), .eval = pass_on

const op_def op_watch = {
    .name = "_Watch", MARK(OP_READS_STATE), .shape = pass_on_types, .grad = grad_identity};

const op_def op_no_gradient = {
    .name = "_NoGradient",
    MARK(0, OP_ATTR(mark_attrs, reason)),
    .shape = pass_on_types,
    .grad = forbid,
};

const op_def op_custom_gradient = {
    .name = "_CustomGradient",
    MARK(0, OP_ATTR(mark_attrs, receivers)),
    .regions = "f",
    .infer_regions = custom_infer,
    .grad = custom_grad,
};
