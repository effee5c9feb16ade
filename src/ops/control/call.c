/* Ops that run their one region once. They differ only in what the compiler makes of them. */
#include "ops/control/call.h"

#include "ir/infer.h"
#include "ops/control/scan.h"
#include "ops/interpret.h"
#include "ops/ops.h"

static tufa_status *call_infer(ir_op *op) {
    REQUIRE(op->region_count == 1, "needs one function, not %d", op->region_count);
    TRY(ir_infer_region_from(op->regions[0], op, 0));
    const ir_op *returned = ir_return_of(op->regions[0]);
    for (int i = 0; i < op->out_count; i++) op->out[i].type = ir_type_plain(&returned->in[i]->type);
    return NULL;
}

static tufa_status *call_eval(op_call *call) {
    return op_run_block(call->env, call->op->regions[0], call->in, call->out);
}

static tufa_status *cluster_eval(op_call *call) {
    return call->env->run_cluster ? call->env->run_cluster(call) : call_eval(call);
}

#define ARGS ARG("args", 0, ARG_LIST)
#define CALL_LIKE(...)                                                              \
    .inputs = OP_ARGS(__VA_ARGS__), .outputs = OP_ARGS(ARG("output", 0, ARG_LIST)), \
    .regions = "f", .traits = OP_DYNAMIC | OP_TAKES_DEFERRED, .infer_regions = call_infer

const op_def op_call_function = {.name = "PartitionedCall", CALL_LIKE(ARGS), .eval = call_eval};

/* A producer and the elementwise ops after it, or those alone, which become one step of a plan. */
const op_def op_fused = {.name = "_Fused", CALL_LIKE(ARGS), .eval = call_eval};

/* A product, a softmax of it and a product of that, with what lies between: also one step. */
const op_def op_attention = {.name = "_Attention", CALL_LIKE(ARGS), .eval = call_eval};

/* Ops whose shapes all follow from the cluster's operands, so that they can be planned together. */
const op_def op_cluster = {
    .name = "_Cluster",
    CALL_LIKE(ARGS),
    .attrs = OP_ATTRS(cluster_attrs, OP_ATTR(cluster_attrs, index)),
    .eval = cluster_eval,
};

const op_def op_loop = {
    .name = "_Loop",
    CALL_LIKE(ARG("sizes", 0, ARG_LIST | ARG_PARTIAL, ARG_LENGTH(loop_attrs, sizes)), ARGS),
    .attrs = OP_ATTRS(loop_attrs, OP_ATTR(loop_attrs, sizes, 0)),
    .eval = call_eval,
};
