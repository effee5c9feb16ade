/* If and Case, which run one of their regions. */
#include "ir/infer.h"
#include "ops/contents.h"
#include "ops/control/flow.h"
#include "ops/grad.h"
#include "ops/interpret.h"
#include "tensor/weight.h"

tufa_status *flow_truth(const tensor *t, bool *out) {
    if (t->shape.rank > 0) *out = t->count > 0;
    else if (t->dtype == TUFA_STRING) *out = ((const str *)t->data)->size > 0;
    else if (dtype_in(t->dtype, DTYPES_PLAIN)) *out = tensor_complex(t, 0) != 0;
    else return status_invalid("a %s is neither true nor false", dtype_name(t->dtype));
    return NULL;
}

tufa_status *flow_choose(const ir_op *op, const tensor *selector, ir_block **out) {
    int64_t index, last = op->region_count - 1;
    if (op->def == &op_if) {
        bool truth = false;
        TRY(flow_truth(selector, &truth));
        index = !truth;
    } else index = tensor_int(selector, 0);
    *out = op->regions[index < 0 || index > last ? last : index];
    return NULL;
}

static tufa_status *join_results(ir_op *op, int branch) {
    const ir_op *returned = ir_return_of(op->regions[branch]);
    REQUIRE(returned->in_count == op->out_count, "one branch gives %d results, and another %d",
            returned->in_count, op->out_count);
    for (int i = 0; i < op->out_count; i++) {
        ir_type *joined = &op->out[i].type;
        const ir_type *type = &returned->in[i]->type;
        REQUIRE(!joined->dtype || !type->dtype || joined->dtype == type->dtype,
                "result %d is %s in one branch, and %s in another", i, dtype_name(joined->dtype),
                dtype_name(type->dtype));
        if (type->dtype) joined->dtype = type->dtype;
        joined->shape = branch ? shape_either(&joined->shape, &type->shape) : type->shape;
    }
    return NULL;
}

static tufa_status *branch_infer(ir_op *op) {
    REQUIRE(op->def != &op_if || op->region_count == 2, "needs two functions, not %d",
            op->region_count);
    for (int r = 0; r < op->region_count; r++) {
        ir_block *region = op->regions[r];
        TRY(ir_bind_params(region, op, 1));
        for (int i = 0; i < region->param_count; i++)
            if (op->in[1 + i]->type.dtype) region->params[i]->type = op->in[1 + i]->type;
        TRY(op_infer_block(region));
        TRY(join_results(op, r));
    }
    return NULL;
}

static tufa_status *branch_eval(op_call *call) {
    ir_block *region;
    TRY(weight_force(&call->in[0]));
    TRY(flow_choose(call->op, &call->in[0], &region));
    return op_run_block(call->env, region, call->in + 1, call->out);
}

#define BRANCH(...)                                                                           \
    .inputs = OP_ARGS(ARG(__VA_ARGS__), ARG("input", 0, ARG_LIST)),                           \
    .outputs = OP_ARGS(ARG("output", 0, ARG_LIST)),                                           \
    .traits = OP_DYNAMIC | OP_TAKES_DEFERRED | OP_CONDITIONAL, .infer_regions = branch_infer, \
    .eval = branch_eval, .grad = grad_through_regions

const op_def op_if = {
    .name = "If",
    .regions = "then_branch else_branch",
    BRANCH("cond"),
};

const op_def op_case = {
    .name = "Case",
    .regions = "branches",
    BRANCH("branch_index", DTYPE(I32), ARG_RANK(0)),
};

static tufa_status *to_bool_eval(op_call *call) {
    return flow_truth(&call->in[0], call->out[0].data);
}

const op_def op_to_bool = {
    .name = "ToBool",
    .inputs = OP_ARGS(ARG("input")),
    .outputs = OP_ARGS(ARG("output", DTYPE(BOOL), ARG_RANK(0))),
    .eval = to_bool_eval,
};

typedef struct {
    attr_strings device_names;
} device_index_attrs;

/* Selects, in a Case, the form of a function that was written for the CPU, or else the default. */
static tufa_status *device_index_eval(op_call *call) {
    const attr_strings *names = &((const device_index_attrs *)call->attrs)->device_names;
    int64_t index = 0;
    while (index < names->count && !str_is(names->items[index], "CPU")) index++;
    tensor_set_int(&call->out[0], 0, index);
    return NULL;
}

const op_def op_device_index = {
    .name = "DeviceIndex",
    .outputs = OP_ARGS(ARG("index", DTYPE(I32), ARG_RANK(0))),
    .attrs = OP_ATTRS(device_index_attrs, OP_ATTR(device_index_attrs, device_names)),
    .eval = device_index_eval,
};

/* A branch's stand-in for a result that only another branch computes. Nothing reads it. */
static tufa_status *fake_param_eval(op_call *call) {
    tensor_shape shape = ((const fake_param_attrs *)call->attrs)->shape;
    if (shape.rank == RANK_UNKNOWN) shape = SHAPE_SCALAR;
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = int_max(shape.dims[i], 0);
    TRY(op_allocate(call, 0, &shape));
    tensor_zero(&call->out[0]);
    return NULL;
}

const op_def op_fake_param = {
    .name = "FakeParam",
    .outputs = OP_ARGS(ARG("output", 0, 0, ARG_DTYPE(fake_param_attrs, dtype))),
    .attrs = OP_ATTRS(fake_param_attrs, OP_ATTR(fake_param_attrs, dtype),
                      OP_ATTR(fake_param_attrs, shape)),
    .traits = OP_DYNAMIC,
    .eval = fake_param_eval,
};
