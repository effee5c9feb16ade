/* Naming, reading and assigning variables. */
#include "ops/ops.h"
#include "ops/state/variable.h"

static tufa_status *handle_eval(op_call *call) {
    variable *v;
    TRY(variable_named_by(call->env->resources, call->op, &v));
    return tensor_of_object(TUFA_RESOURCE, v, &call->out[0]);
}

#define VARIABLE_HANDLE                                                                  \
    .attrs = OP_ATTRS(variable_attrs, OP_ATTR(variable_attrs, container, OP_STRING("")), \
                      OP_ATTR(variable_attrs, shared_name, OP_STRING("")),               \
                      OP_ATTR(variable_attrs, dtype), OP_ATTR(variable_attrs, shape)),   \
    .traits = OP_DYNAMIC | OP_READS_STATE, .eval = handle_eval

const op_def op_var_handle = {
    .name = "VarHandleOp",
    .outputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE), ARG_RANK(0))),
    VARIABLE_HANDLE,
};

const op_def op_ref_variable = {
    .name = "VariableV2",
    .aliases = "Variable",
    .outputs = OP_ARGS(ARG("ref", 0, ARG_REF | ARG_RANK(0))),
    VARIABLE_HANDLE,
};

static tufa_status *read_eval(op_call *call) {
    const variable_read_attrs *attrs = call->attrs;
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_read(v, &call->out[0]));
    REQUIRE(call->out[0].dtype == attrs->dtype, "the variable holds %s, not %s",
            dtype_name(call->out[0].dtype), dtype_name(attrs->dtype));
    return NULL;
}

const op_def op_read_variable = {
    .name = "ReadVariableOp",
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE))),
    .outputs = OP_ARGS(ARG("value", 0, 0, ARG_DTYPE(variable_read_attrs, dtype))),
    .attrs = OP_ATTRS(variable_read_attrs, OP_ATTR(variable_read_attrs, dtype)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = read_eval,
};

typedef struct {
    bool validate_shape;
} assign_attrs;

static tufa_status *assign_eval(op_call *call) {
    const assign_attrs *attrs = call->attrs;
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_assign(v, call->env->budget, &call->in[1], attrs->validate_shape));
    if (call->out_count) call->out[0] = tensor_move(&call->in[0]);
    return NULL;
}

const op_def op_assign_variable = {
    .name = "AssignVariableOp",
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE)), ARG("value")),
    .attrs = OP_ATTRS(assign_attrs, OP_ATTR(assign_attrs, validate_shape, false)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE | OP_TAKES_DEFERRED,
    .eval = assign_eval,
};

const op_def op_assign = {
    .name = "Assign",
    .inputs = OP_ARGS(ARG("ref", 0, ARG_REF), ARG("value")),
    .outputs = OP_ARGS(ARG("output_ref", 0, ARG_REF | ARG_RANK(0))),
    .attrs = OP_ATTRS(assign_attrs, OP_ATTR(assign_attrs, validate_shape, true)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE | OP_TAKES_DEFERRED,
    .eval = assign_eval,
};

static tufa_status *is_initialized_eval(op_call *call) {
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    tensor_set_int(&call->out[0], 0, variable_is_initialized(v));
    return NULL;
}

const op_def op_var_is_initialized = {
    .name = "VarIsInitializedOp",
    .aliases = "IsVariableInitialized",
    .inputs = OP_ARGS(ARG("resource", 0, ARG_REF)),
    .outputs = OP_ARGS(ARG("is_initialized", DTYPE(BOOL), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = is_initialized_eval,
};
