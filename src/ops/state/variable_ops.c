/* Naming, reading and assigning variables. */
#include "ops/array/attrs.h"
#include "ops/grad.h"
#include "ops/state/update.h"
#include "ops/state/variable.h"

static tufa_status *handle_eval(op_call *call) {
    return variable_handle(call->env->resources, call->op, &call->out[0]);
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
    RETURNS_REF("ref"),
    VARIABLE_HANDLE,
};

static tufa_status *read_eval(op_call *call) {
    const variable_read_attrs *attrs = call->attrs;
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_read(v, &call->out[0]));
    return update_check_dtype(&call->out[0], attrs->dtype);
}

const op_def op_read_variable = {
    .name = "ReadVariableOp",
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE))),
    .outputs = OP_ARGS(ARG("value", 0, 0, ARG_DTYPE(variable_read_attrs, dtype))),
    .attrs = OP_ATTRS(variable_read_attrs, OP_ATTR(variable_read_attrs, dtype)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = read_eval,
    .grad = grad_identity,
};

typedef struct {
    bool validate_shape;
} assign_attrs;

static tufa_status *assign_eval(op_call *call) {
    const assign_attrs *attrs = call->attrs;
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_assign(v, call->env->budget, &call->in[1], attrs->validate_shape));
    return update_return_ref(call);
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
    .inputs = OP_ARGS(VARIABLE_ARG("ref"), ARG("value")),
    RETURNS_REF("output_ref"),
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
    .inputs = OP_ARGS(VARIABLE_ARG("resource")),
    .outputs = OP_ARGS(ARG("is_initialized", DTYPE(BOOL), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = is_initialized_eval,
};

static tufa_status *variable_shape_eval(op_call *call) {
    variable *v;
    tensor value;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_read(v, &value));
    tensor_shape shape = value.shape;
    tensor_release(&value);
    TRY(op_allocate(call, 0, &SHAPE(shape.rank)));
    tensor_store_ints(&call->out[0], 0, shape.rank, shape.dims);
    return NULL;
}

const op_def op_variable_shape = {
    .name = "VariableShape",
    .inputs = OP_ARGS(ARG("input", DTYPE(RESOURCE))),
    .outputs = OP_ARGS(ARG("output", DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(shape_attrs, out_type))),
    .attrs = OP_ATTRS(shape_attrs, OP_ATTR(shape_attrs, out_type, TUFA_I32)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = variable_shape_eval,
};

typedef struct {
    bool ignore_lookup_error;
} destroy_attrs;

static tufa_status *destroy_eval(op_call *call) {
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    if (variable_clear(v) || ((const destroy_attrs *)call->attrs)->ignore_lookup_error) return NULL;
    return status_new(TUFA_NOT_FOUND, "the variable does not exist");
}

const op_def op_destroy_resource = {
    .name = "DestroyResourceOp",
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE))),
    .attrs = OP_ATTRS(destroy_attrs, OP_ATTR(destroy_attrs, ignore_lookup_error, true)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE,
    .eval = destroy_eval,
};

static tufa_status *nothing_eval(op_call *call) {
    (void)call;
    return NULL;
}

/* A read never copies here. */
const op_def op_disable_copy_on_read = {
    .name = "DisableCopyOnRead",
    .inputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE))),
    .eval = nothing_eval,
};

/* Lasts for one run, and starts as zeros. */
static tufa_status *temporary_eval(op_call *call) {
    const variable_attrs *attrs = call->attrs;
    variable *v;
    tensor zeros;
    TRY(variable_named_by(&call->env->step, call->op, &v));
    TRY(op_scratch_tensor(call, attrs->dtype, &attrs->shape, &zeros));
    TRY(variable_assign(v, call->env->budget, &zeros, false));
    return tensor_of_object(TUFA_RESOURCE, v, &call->out[0]);
}

const op_def op_temporary_variable = {
    .name = "TemporaryVariable",
    RETURNS_REF("ref"),
    .attrs =
        OP_ATTRS(variable_attrs, OP_ATTR(variable_attrs, dtype), OP_ATTR(variable_attrs, shape)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE,
    .eval = temporary_eval,
};

typedef struct {
    tufa_dtype T;
} destroy_temporary_attrs;

static void destroy_temporary_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    variable_read_attrs read = {op->out[0].type.dtype};
    results[0] = IR_BUILD(b, &op_read_variable, &read, op->in[0]);
}

const op_def op_destroy_temporary_variable = {
    .name = "DestroyTemporaryVariable",
    .inputs = OP_ARGS(VARIABLE_ARG("ref")),
    .outputs = OP_ARGS(ARG("value", 0, 0, ARG_DTYPE(destroy_temporary_attrs, T))),
    .attrs = OP_ATTRS(destroy_temporary_attrs, OP_ATTR(destroy_temporary_attrs, T)),
    .traits = OP_READS_STATE,
    .expand = destroy_temporary_expand,
};
